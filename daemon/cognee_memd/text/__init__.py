"""Reads text: terms, sentences, dates, shell commands and error output."""
