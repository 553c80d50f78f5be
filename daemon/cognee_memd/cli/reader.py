"""The yes to a background reader, and bare `learn`, which catches up with it."""

import os
import shutil
import sys
from collections import Counter
from functools import partial

import click

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import find_project
from cognee_memd.base.state import launch_environment
from cognee_memd.cli.learn import COUNTS
from cognee_memd.cli.long_term import save_settings
from cognee_memd.cli.output import count, print_json, say
from cognee_memd.cli.progress import progress_bar
from cognee_memd.lessons.readers import codex_route
from cognee_memd.rpc.client import Client
from cognee_memd.settings import Launches, Settings
from cognee_memd.settings.reader import ACCOUNTS, ReaderSettings
from cognee_memd.settings.values import Reader

CHARS_A_TOKEN = 4
REPLY_TOKENS = 800
HOW = "run `cognee-memd learn` in a terminal, or set COGNEE_READER to claude, codex or a URL"


def environment() -> dict[str, str]:
    accounts = {name: os.environ[name] for name in ACCOUNTS.values() if name in os.environ}
    return launch_environment() | accounts


def settings_here() -> Settings:
    return Launches().resolve(environment(), find_project(os.path.realpath(".")).root)


def terms_of(reader: ReaderSettings) -> str:
    """Who is sent the text, and who pays."""
    by_key = "the account of COGNEE_READER_API_KEY"
    if reader.name not in ACCOUNTS:
        payer = by_key if reader.key else "whoever runs it"
        return f"Redacted chats are sent to {reader.name}, and {payer} pays."
    folder = f"~/.{reader.name}" if reader.account == "default" else reader.account
    payer = by_key if reader.key else f"the subscription or key that is logged in at {folder}"
    if reader.name == "claude":
        to = "Anthropic (or the provider in Claude Code's settings) by `claude -p`"
    else:
        route = codex_route(reader.account)
        names = ("model_providers.reader.base_url", "model_provider", "openai_base_url")
        to = f"{next((route[n] for n in names if n in route), 'OpenAI')} by `codex exec`"
    return f"Redacted chats are sent to {to}, and {payer} pays."


def offer_reader(yes: bool) -> None:
    """For `setup`. With `yes`, or nobody to ask, it only says how."""
    settings = Launches().resolve(environment())
    if "COGNEE_READER" in settings.values:
        return
    if yes or not sys.stdin.isatty():
        say(f"The background reader, which writes lessons, is off. To turn it on, {HOW}.")
        return
    try:
        ask_for_reader(settings)
    except UserError as error:  # the agents are connected all the same
        say(f"The background reader stays off: {error}", fg="yellow")


def ask_for_reader(settings: Settings) -> bool:
    Client().call("reader.plan")  # which refuses an agent's shell
    found = {name: path for name in ACCOUNTS if (path := shutil.which(name))}
    say("\nA background reader has a model write down what each new chat has taught.")
    choices = ", ".join([*found, "an OpenAI-compatible URL such as http://localhost:11434/v1"])
    say(f"It can use: {choices}.")
    name = click.prompt("Which, or off?", default=next(iter(found), "off")).strip()
    chosen = {"COGNEE_READER": "off" if name.lower() == "n" else name}
    if name in ACCOUNTS:
        if name not in found:
            raise UserError(f"`{name}` is not on PATH", "install it, and run `cognee-memd learn`")
        # The daemon may be started with another PATH, and a chat with another account.
        chosen["COGNEE_READER_PROGRAM"] = found[name]
        chosen["COGNEE_READER_CONFIG_DIR"] = os.environ.get(ACCOUNTS[name]) or "default"
    values = Reader({**settings.values, **chosen})
    reader = values.background_reader()
    if values.problems and not reader.name:
        raise UserError(f"{name!r} is no reader", f"answer off, or one of: {choices}")
    for problem in values.problems:
        raise UserError(problem.message, problem.fix)
    if not reader.name:
        return False
    if name not in ACCOUNTS:
        chosen["COGNEE_READER_MODEL"] = click.prompt("Which model?", default=reader.model or None)
        say(f"If it needs a key, set COGNEE_READER_API_KEY in {settings.env_file}.")
    say(terms_of(reader))
    say(
        f"That is about one call a chat, at most {reader.daily_calls:,} a day, for new chats in"
        " every project.\nA repository opts out with COGNEE_READER=off in its .cognee-memd.conf."
    )
    if agreed := click.confirm("Turn it on?"):
        save_settings(settings.env_file, **chosen)
    return agreed


def reader_to_catch_up(asking: bool) -> ReaderSettings:
    settings = settings_here()
    settings.require_readable_rules()
    settings.reader.require_unbarred()
    if not settings.reader.name:
        for problem in settings.problems:
            if problem.message.startswith("COGNEE_READER"):
                raise UserError(problem.message, problem.fix)
        if asking:
            ask_for_reader(settings)
    if not (reader := settings_here().reader).name:
        fix = f"{HOW}. With no reader, ask your agent to use the cognee-learn skill"
        raise UserError("there is no reader", fix)
    return reader


def catch_up(dataset: str, yes: bool, dry_run: bool, as_json: bool) -> None:
    asking = sys.stdin.isatty() and not (yes or dry_run or as_json)
    reader = reader_to_catch_up(asking)
    call = partial(Client().call, timeout=None, env=environment(), dataset=dataset)
    plan = call("reader.plan")
    chats = plan["unread_chats"]
    tokens = plan["unread_characters"] // CHARS_A_TOKEN + chats * REPLY_TOKENS
    left = max(0, plan["daily_calls"] - plan["today"]["calls"])
    if not as_json:
        if not chats:
            say("This project has no unread chats.")
            return
        say(
            f"{count(chats, 'unread chat')} in this project: about {count(chats, 'call')} and"
            f" {round(tokens, -2):,} tokens. Today's cap leaves {count(left, 'call')}."
        )
        say(terms_of(reader))
        if dry_run or (asking and not click.confirm("Read them now?")):
            return
    totals = Counter(dict.fromkeys(("calls", "tokens", *COUNTS), 0))
    session = 0
    try:
        with progress_bar("Reading", chats) as bar:
            while not dry_run and (read := call("reader.read", session=session)):
                bar.update(read["session"] != session)
                session = read["session"]
                totals.update({name: read["outcome"][name] for name in COUNTS})
                totals.update(calls=1, tokens=read["tokens"])
            bar.update(chats - bar.pos)  # those that held nothing
    finally:
        if as_json:
            print_json({"unread_chats": chats, "estimated_tokens": tokens, **totals})
        else:
            lessons = ", ".join(f"{totals[name]:,} {name}" for name in COUNTS if totals[name])
            spent = f"{count(totals['calls'], 'call')}, {count(totals['tokens'], 'token')}"
            say(f"{spent}. Lessons: {lessons or 'none'}.")
