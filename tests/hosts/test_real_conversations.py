"""What is said in an interactive chat is kept under its speaker, recalled, and imported alike."""

from contextlib import suppress

import pytest

from tests.harness import Home, wait_for
from tests.hosts import conversations
from tests.hosts.agents import Claude, Codex, OpenCode, OpenCode2
from tests.hosts.conversations import QUESTIONS, Words, answer, prompt
from tests.hosts.model import Say

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]


def test_claude_code(home, launch, tmp_path, subtests):
    claude = launch(Claude)

    said = conversations.with_claude_code(claude, home)

    with subtests.test("live"):
        assert_stored(home, said)
    with subtests.test("imported"):
        assert_imported(home.path / ".claude/projects", tmp_path, said)
    with subtests.test("handed over"):
        assert_handed_to_the_next_chat(claude, home, said)


def test_codex(home, launch, tmp_path, subtests):
    codex = launch(Codex)

    said = conversations.with_codex(codex, home)

    # No hook of Codex tells of a remark. Its transcript does.
    heard = [[words for words in turn if words.occasion != "remark"] for turn in said]
    with subtests.test("live"):
        assert_stored(home, heard)
    with subtests.test("imported"):
        assert_imported(home.path / ".codex/sessions", tmp_path, said)
    with subtests.test("handed over"):
        assert_handed_to_the_next_chat(codex, home, heard)


@pytest.mark.parametrize("kind", [OpenCode, OpenCode2], ids=lambda kind: kind.program)
def test_opencode(kind, home, launch, tmp_path, subtests):
    opencode = launch(kind)

    said = conversations.with_opencode(opencode, home)

    with subtests.test("live"):
        assert_stored(home, said)
    with subtests.test("imported"):
        assert_imported(home.path / ".local/share/opencode", tmp_path, said)
    with subtests.test("handed over"):
        assert_handed_to_the_next_chat(opencode, home, said)


def stored_in(home):
    sayings = """
        SELECT speaker, iif(refused, 'refused ', '') || occasion, text FROM sayings
        WHERE turn = ? ORDER BY place, time, seq"""
    turns = []
    for turn, first, last in home.query("SELECT seq, prompt, answer FROM turns ORDER BY time"):
        said = [prompt(first), *map(Words._make, home.query(sayings, turn)), answer(last)]
        turns.append([words for words in said if words.text])
    return turns


def assert_stored(home, said):
    with suppress(AssertionError):  # the comparison below shows what differs
        wait_for(lambda: stored_in(home) == said)
    assert stored_in(home) == said
    assert home.query("SELECT tool, input FROM steps WHERE NOT ok AND NOT refused") == []


def assert_imported(transcripts, tmp_path, said):
    with Home(tmp_path / "empty") as empty:
        empty.start_forked()
        empty.cli("import", "--no-wait", transcripts)
        assert_stored(empty, said)


def assert_handed_to_the_next_chat(agent, home, said):
    model, missing = agent.model, []
    model.fallback = lambda request: Say("I see.")
    answered = "SELECT 1 FROM turns WHERE prompt = ? AND closed"
    with agent.interactive() as terminal:
        for words in (words for turn in said for words in turn if words in QUESTIONS):
            terminal.enter(QUESTIONS[words])
            terminal.until(lambda words=words: home.query(answered, QUESTIONS[words]))
            if words.text not in model.heard():
                missing.append(words)
    assert missing == []
