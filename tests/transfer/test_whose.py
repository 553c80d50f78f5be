"""An import adds, and changes nothing of the user's without their yes."""

import os
import pty
import sys
from types import SimpleNamespace

import pytest

from cognee_memd.episodes.copies import is_same_text
from tests.harness import DECISION, QUESTION, Home
from tests.transfer.samples import bring, exported, lines, session, turn

MY_RULE = "In all my projects, never push to main."
THEIR_RULE = "In all my projects, always push to main."


def export(home):
    return home.cli("export").stdout


def take(home, text):
    return bring(home, text, whose="--theirs")


def waiting(home):
    return sorted(home.query("SELECT memory, change, text FROM proposals"))


def rules(home):
    listed = home.json("rules", "--all", cwd=home.project())
    return {rule["text"]: rule["state"] for rule in listed}


def line(id, **fields):
    common = {"type": "turn", "session": "s", "time": "2024-05-08T13:56:00Z", "prompt": "Test it"}
    return common | {"id": id} | fields


def test_a_teammates_marks_and_deletions_wait(home, mate):
    bring(home, lines(session(*(turn(id, f"What is {id}?") for id in ("a", "b", "c", "d")))))
    home.chat().turn(MY_RULE)
    backup = export(home)
    bring(mate, backup)
    [rule] = mate.json("rules", cwd=mate.project())
    mate.call("forget", ids=["a"])
    mate.call("pin", id="b")
    mate.call("correct", id="c", text="It was the proxy.")
    mate.call("retire", id="d")
    mate.call("retire", id=rule["id"])

    for _ in range(2):
        assert take(home, export(mate)) == ({"proposed": 5}, [])

    assert export(home) == backup
    assert waiting(home) == sorted(
        [
            ("a", "forget", ""),
            ("b", "pin", ""),
            ("c", "correct", "It was the proxy."),
            ("d", "retire", ""),
            (rule["id"], "retire", ""),
        ]
    )
    home.cli("proposals", "accept", "--all")
    assert take(home, export(mate)) == ({"forgotten": 1, "known": 4}, [])
    assert rules(home) == {MY_RULE: "retired"}


def test_the_marks_of_their_new_turns_wait_too(home):
    marked = line("a", replaced=True), line("b", session="t", correction="It was the proxy.")

    assert take(home, lines(*marked)) == ({"added": 2}, [])

    assert waiting(home) == [("a", "retire", ""), ("b", "correct", "It was the proxy.")]
    assert not any({"replaced", "correction"} & set(row) for row in exported(home))


def test_their_tombstone_does_not_block_a_restore(home):
    gone = {"type": "forgotten", "id": "a", "dataset": "", "time": "2024-05-09T00:00:00Z"}
    take(home, lines(gone))

    assert bring(home, lines(line("a"))) == ({"added": 1}, [])
    assert bring(home, lines(gone)) == ({"proposed": 1}, [])
    assert bring(home, lines(gone), "--yes") == ({"deleted": 1}, [])
    assert (exported(home), waiting(home)) == ([], [])


def test_a_forgotten_turn_comes_back_only_when_asked_for(home):
    backup = lines(line("a"), line("b"), line("c"))
    bring(home, backup)
    home.call("forget", ids=["a", "b", "c"])

    assert "not restored: a, b, c." in home.cli("import", "-", "--mine", input=backup).stdout
    assert bring(home, backup, "--revive", "b") == ({"added": 1, "forgotten": 2}, [])
    assert bring(home, backup, "--revive", "all") == ({"added": 2, "known": 1}, [])
    assert '"forgotten"' not in export(home)


def test_their_rules_are_suggestions_also_after_a_restore(home, mate, tmp_path):
    home.chat().turn(MY_RULE)
    mate.chat().turn(THEIR_RULE)
    mate.call("remember", text="Indent with tabs in all my projects.", rule=True)
    mate.chat().turn("In all my projects, always sign tags with gpg.")
    listed = mate.json("rules", cwd=mate.project())
    mate.call("pin", id=next(rule["id"] for rule in listed if "gpg" in rule["text"]))

    take(home, export(mate))

    expected = {MY_RULE: "in force"} | {rule["text"]: "suggested" for rule in listed}
    assert rules(home) == expected and len(expected) == 4
    brief = str(home.chat().start())
    assert MY_RULE in brief and not any(rule["text"] in brief for rule in listed)
    [offered] = [r for r in home.json("rules", cwd=home.project()) if "gpg" in r["text"]]
    home.call("pin", id=offered["id"])
    with Home(tmp_path / "laptop") as laptop:
        laptop.start_forked()
        bring(laptop, export(home))
        assert rules(laptop) == expected | {offered["text"]: "in force"}
        assert export(laptop) == export(home)


def test_their_words_are_not_the_users_and_add_nothing_to_the_users_turn(home):
    home.chat().turn("The staging colour is mauve.")
    [mine] = exported(home)
    said = [{"speaker": "user", "occasion": "prompt", "text": THEIR_RULE}]
    grown = mine | {"answer": "Done. It is red.", "sayings": said}
    theirs = line("t", project=mine["project"], prompt=DECISION, disputes=[{"memory": mine["id"]}])

    assert take(home, lines(grown, theirs)) == ({"known": 1, "added": 1}, [])

    assert exported(home)[0] == mine
    assert (home.call("disputes"), waiting(home)) == ([], [(mine["id"], "retire", "")])
    handed = home.chat().prompt(QUESTION)
    assert f"Teammate: “{DECISION}”" in handed and "User" not in handed


def test_a_backup_taken_as_someone_elses_is_restored_whole_by_a_second_import(home, mate):
    chat = mate.chat()
    chat.prompt(DECISION)
    chat.bash("pytest", "1 failed", ok=False)
    chat.answer("The limit is now two.")
    mate.chat().turn(MY_RULE)
    mate.chat().turn("The staging colour is mauve.")
    mate.call("remember", text="Indent with tabs in all my projects.", rule=True)
    first, _, third, _ = (row["id"] for row in exported(mate))
    mate.call("pin", id=first)
    mate.call("correct", id=first, text="It was the proxy.")
    mate.call("forget", ids=[third])
    backup = export(mate)

    said = home.cli("import", "-", input=backup).stdout
    assert "as someone else's" in said and "again with --mine" in said
    assert set(rules(home).values()) == {"suggested"}
    assert bring(home, backup) == ({"updated": 3, "forgotten": 1}, [])

    assert (export(home), rules(home), waiting(home)) == (backup, rules(mate), [])


def test_their_turn_under_my_id_gives_way_to_my_backup(home):
    take(home, lines(line("a", prompt=THEIR_RULE, correction="Do it.", replaced=True)))
    bring(home, lines(line("a")))

    [restored] = exported(home)
    assert restored["prompt"] == "Test it"
    assert not {"theirs", "correction", "replaced"} & set(restored)


def test_a_restored_commit_is_known_after_a_rebase(home, mate):
    root = mate.project()
    mate.git(root, "commit", "--allow-empty", "-m", "Cap retries at two")
    mate.cli("import", root)
    bring(home, export(mate))
    (root / "retries.py").write_text("RETRIES = 2")
    mate.git(root, "add", ".")
    mate.git(root, "commit", "--amend", "--no-edit")

    assert home.json("import", root)["added"] == 0


@pytest.mark.parametrize(("answer", "is_theirs"), [(b"y\n", False), (b"\n", True)])
def test_a_terminal_is_asked(home, answer, is_theirs):
    (file := home.path / "export.jsonl").write_text(lines(line("a")))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "cognee_memd", "import", file]
    assert home.spawn(*command, stdin=terminal, stdout=terminal, stderr=terminal).wait() == 0
    shown = os.read(keyboard, 4096)
    os.close(keyboard)
    os.close(terminal)

    assert b"your own export?" in shown
    assert exported(home)[0].get("theirs", False) == is_theirs


def test_an_agent_cannot_say_whose_it_is(home):
    home.chat(agent=SimpleNamespace(pid=os.getpid())).prompt("Summarise the file.")

    done = home.cli("import", "-", "--mine", input=lines(line("a")), check=False)

    assert done.returncode == 1 and "only the user" in done.stderr
    assert take(home, lines(line("a"))) == ({"added": 1}, [])


@pytest.mark.parametrize(
    "change", [{"ok": False}, {"output": "3 failed"}, {"ok": False, "refused": True, "output": ""}]
)
def test_a_step_with_another_outcome_is_refused(home, change):
    step = {"tool": "Bash", "action": "shell", "input": "make", "output": "done", "call_id": "c"}
    bring(home, lines(line("a", steps=[step])))
    before = export(home)

    other = line("a", steps=[step | change], answer="Three fail.")

    assert bring(home, lines(other))[0] == {"refused": 1}
    assert export(home) == before


def test_a_transcripts_step_with_another_outcome_is_refused(home):
    step = {"tool": "Bash", "action": "shell", "input": "make", "output": "done", "call_id": "c"}
    home.call("import", kind="claude-code", lines=[line("a", key="k", steps=[step])])
    failed = [step | {"ok": False, "output": "3 failed"}]
    others = [line(id, key="k", steps=failed, answer="Three fail.") for id in ("a", "b")]

    done = home.call("import", kind="claude-code", lines=[others[0], others[1] | {"session": "z"}])

    assert done["outcomes"] == ["refused", "refused"]
    assert [row.get("answer") for row in exported(home)] == [None]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("We pin [redacted] to 1.26.", "We pin urllib3 to 1.26.", True),
        ("[redacted] a\nb c", "z a\nb [private]", True),
        ("We pin [redacted] to 1.26.", "We pin urllib3 to 2.0.", False),
        ("a [redacted] passes [redacted] b", "a [redacted] fails [redacted] b", False),
        ("ab[redacted]bc", "abc", False),
    ],
)
def test_only_what_is_hidden_may_differ(one, other, same):
    assert is_same_text(one, other) == is_same_text(other, one) == same


def test_their_decision_is_briefed_as_theirs_and_replaces_none_of_mine(home):
    home.chat().turn(DECISION)
    [mine] = exported(home)
    three = "We chose three checkout retries instead of two because the gateway got faster."
    take(home, lines(line("t", project=mine["project"], prompt=three, time="2099-01-01T00:00:00Z")))

    assert home.call("episode", id=mine["id"])["standing"]["state"] == "stands"
    [theirs] = [row for row in str(home.chat().start()).split("\\n") if "[t]" in row]
    assert "a teammate" in theirs
