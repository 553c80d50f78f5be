"""All that reads words: terms, sentences, typed or pasted, reasons, and what a prompt asks."""
