"""The part of `setup` that is about cognee servers."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from dotenv import set_key

from cognee_memd.base import files
from cognee_memd.base.errors import UserError
from cognee_memd.base.state import launch_environment
from cognee_memd.cli.output import say
from cognee_memd.cli.server import mention_plugin_graph, offer_upload, show, start_local_server
from cognee_memd.cognee.local.observer import can_embed, daily_cap, inherited_account
from cognee_memd.rpc.client import Client
from cognee_memd.settings import Launches, Settings
from cognee_memd.settings.launches import read_settings
from cognee_memd.settings.values import Reader


def offer_long_term_memory(yes: bool, dry_run: bool, base_url: str | None) -> None:
    """With `yes`, nothing is uploaded or spent."""
    settings = Launches().resolve(launch_environment())
    asking = not yes and not dry_run and sys.stdin.isatty()
    if base_url is not None:
        url = checked_url(base_url)
        if dry_run:
            say(f"Would write COGNEE_BASE_URL={url} and COGNEE_API_KEY to {settings.env_file}.")
            return
        save_settings(settings.env_file, COGNEE_BASE_URL=url, COGNEE_API_KEY=ask_key(url, asking))
    elif settings.mode == "embedded" and "COGNEE_BACKEND" not in settings.values:
        offer_observer(settings, asking)
    settings = Launches().resolve(launch_environment())
    if base_url is not None and (settings.mode, settings.server) != ("cloud", url):
        say("It is not used while COGNEE_BACKEND or COGNEE_BASE_URL says otherwise.", fg="yellow")
    mention_plugin_graph()
    if dry_run or not settings.server:
        return
    try:
        if settings.mode == "local" and asking:
            start_local_server()
        elif settings.mode == "cloud":
            show(Client().call("server.status"), as_json=False)
        offer_upload(ask=asking)
    except UserError as error:  # the agents are connected all the same
        say(str(error), fg="yellow")


def checked_url(text: str) -> str:
    reader = Reader({"--base-url": text.strip()})
    url = reader.url("--base-url")
    for problem in reader.problems:
        raise UserError(problem.message, problem.fix)
    return url


def ask_key(url: str, asking: bool) -> str:
    """Never from an argument, which other users of the machine can read."""
    saved = Launches().default()
    key = os.environ.get("COGNEE_API_KEY") or (saved.api_key if saved.server == url else "")
    if not key and asking:
        key = click.prompt(f"API key for {url}", hide_input=True)
    if not key.strip():
        raise UserError(f"{url} needs a key", "set COGNEE_API_KEY, or run setup in a terminal")
    return key.strip()


def offer_observer(settings: Settings, asking: bool) -> None:
    claude = shutil.which("claude")
    if not claude or "COGNEE_CLAUDE_OBSERVER" in settings.values or not can_embed(settings):
        return
    say(
        "\nMemory works as it is. The Claude observer would add a knowledge graph, built by a local"
        "\ncognee server (1.3 GB of disk, 0.75 GB of memory) that calls `claude -p`. That spends"
        f"\nyour Claude subscription, up to {daily_cap(settings):,} calls a day."
    )
    if not asking:
        say("It stays off. COGNEE_CLAUDE_OBSERVER=true turns it on.")
    elif click.confirm("Turn it on?"):
        # The daemon may be started with another PATH, or by a launch with another account.
        chosen = {"COGNEE_CLAUDE_OBSERVER": "true", "COGNEE_OBSERVER_CLAUDE": claude}
        if "COGNEE_OBSERVER_CONFIG_DIR" not in settings.values:
            chosen["COGNEE_OBSERVER_CONFIG_DIR"] = inherited_account()
        save_settings(settings.env_file, **chosen)


def save_settings(file: Path, **values: str) -> None:
    for problem in read_settings(file).problems:
        raise UserError(problem.message, problem.fix)
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    file.touch(0o600)
    # All at once, or a daemon could see the new URL beside the old key, and send it there.
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_text(file.read_text("utf-8-sig"), "utf-8")
        for name, value in values.items():
            set_key(draft, name, value)
        file.chmod(0o600)
        files.replace(file.resolve(), draft.read_bytes())
    say(f"Wrote {' and '.join(values)} to {file}.")
