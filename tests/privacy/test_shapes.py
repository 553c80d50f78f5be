"""What a running daemon keeps of secrets, and of ordinary work that resembles one."""

import json

import pytest

from cognee_memd.privacy.looks import Words
from cognee_memd.privacy.vendors import find_vendor_tokens
from tests.hosts.model import strings_in
from tests.privacy import shape_files

each_file = pytest.mark.parametrize("path", shape_files.FILES, ids=lambda path: path.stem)


@each_file
def test_no_known_shape_is_stored(home, path):
    shapes = shape_files.read(path)
    # A harmless word comes through each way, or the check could not fail.
    word = "marmalade"
    controls = [
        {"secret": word, "prompt": word},
        {"secret": word, "answer": word},
        {"secret": word, "command": "make", "output": word},
        {"secret": word, "path": "notes.txt", "content": word},
    ]
    assert shape_files.stored_by(home, shapes + controls) == controls


@each_file
def test_the_files_hold_no_whole_token_for_a_scanner_to_refuse(path):
    text = path.read_text(encoding="utf-8")
    assert [text[slice(*span)] for span in find_vendor_tokens(text, Words(text))] == []


def test_a_password_typed_into_a_browser_is_not_stored(home):
    chat = home.chat()
    chat.prompt("Check the staging site")
    typed = {"element": "Password textbox", "ref": "e12", "text": "gingerharbor"}
    chat.tool("mcp__playwright__browser_type", typed, {"content": "Typed."})
    chat.answer("It works.")
    assert "Password textbox" in home.cli("export").stdout
    assert not home.files_holding("gingerharbor")


def test_failing_calls_that_only_sound_secret_are_kept_whole(home):
    commands = [
        "set -x; make test",
        "go test ./internal/credentials",
        'echo "max=$MAX_TOKENS"; make test',
    ]
    shapes = [{"secret": command, "command": command, "output": "FAIL"} for command in commands]
    assert shape_files.stored_by(home, shapes) == shapes
    exported = map(json.loads, home.cli("export").stdout.splitlines())
    assert set(commands) <= set(strings_in(list(exported)))
