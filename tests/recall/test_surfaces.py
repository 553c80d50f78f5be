"""One standing, the same on every surface."""

import pytest

from tests.harness import DECISION, QUESTION, REASON, context_of
from tests.recall.test_guard import Coder

ERROR = "GatewayError: the gateway is overloaded on the last attempt"
LINE, OTHER_LINE = "RETRIES = 2", "RETRIES = 3"


@pytest.fixture
def root(home):
    root = home.project()
    (root / "checkout.py").write_text(f"{OTHER_LINE}\nDELAY = 1\n")
    commit(home, "Begin")
    return root


def commit(home, message):
    home.git(home.project(), "add", "-A")
    home.git(home.project(), "commit", "-qm", message)


def ask(home, method, **params):
    return home.call(method, cwd=str(home.project()), **params)


def newest(home):
    return home.query("SELECT id FROM turns WHERE kind != 'commit' ORDER BY seq DESC")[0][0]


def brief(home, host="claude-code"):
    return context_of(home.hook(home.chat().payload("SessionStart", source="startup"), host))


def decide(home, prompt=DECISION):
    coder = Coder(home, prompt)
    coder.chat.bash("pytest", ERROR, ok=False)
    coder.edit(OTHER_LINE, LINE)
    coder.chat.bash("pytest")
    return coder.done(), newest(home)


def hint(home):
    chat = home.chat()
    chat.prompt("go on")
    return chat.bash("pytest", ERROR, ok=False)


def retire(home, coder, id):
    ask(home, "retire", id=id)


def replace(home, coder, id):
    ask(home, "remember", text="Three tries are fine on the new gateway.", replaces=id)


def revert(home, coder, id):
    coder.say("that is insecure, revert it")
    coder.call("Bash", lambda: home.git(coder.root, "restore", "."), command="git restore .")
    coder.done("Reverted.")


def rewind(home, coder, id):
    home.execute("UPDATE turns SET taken_back = 1 WHERE id = ?", id)


def dispute(home, coder, id):
    chat = home.chat()
    chat.turn(QUESTION, f"It is two because {REASON}.\nCognee: retries [{id}]")
    chat.turn("no, that's wrong, we dropped that")


def leave_on_a_branch(home, coder, id):
    home.git(coder.root, "checkout", "-qb", "retries")
    commit(home, "Retry less")
    home.git(coder.root, "checkout", "-q", "main")
    home.execute("UPDATE turns SET branch = 'retries'")


@pytest.mark.parametrize(
    ("happening", "label"),
    [
        (lambda *_: None, "stands"),
        (retire, "retired"),
        (replace, "replaced"),
        (revert, "tried and dropped"),
        (rewind, "tried and dropped"),
        (dispute, "disputed"),
        (leave_on_a_branch, "not in this branch"),
    ],
)
def test_each_standing_is_the_same_everywhere(home, root, happening, label):
    coder, id = decide(home)
    happening(home, coder, id)
    holds = label == "stands"

    def among(listed):
        return next(each for each in listed if each["id"] == id)

    shown = [
        among(ask(home, "search", query=QUESTION)),
        among(ask(home, "search", query=QUESTION, as_chat=True)),
        among(ask(home, "why", target=QUESTION)["episodes"]),
        among(ask(home, "why", target="checkout.py")["episodes"]),
        among(ask(home, "decisions", all=True)),
        among(ask(home, "timeline")),
        *(e for e in ask(home, "browse.project")["lessons"] if e["id"] == f"{id}-d"),
        among(ask(home, "browse.session", session=coder.chat.name)["items"]),
        ask(home, "browse.turn", id=id)["episode"],
        ask(home, "show", id=id),
    ]
    assert [each["standing"]["label"] for each in shown] == [label] * 10
    assert (id in [each["id"] for each in ask(home, "decisions")]) == holds

    block = home.chat().prompt(QUESTION).split("\n")
    heading = next(line for line in block if line.startswith(f"[{id}]"))
    assert heading.endswith("main") if holds else label in heading.lower()
    briefed = [line for line in brief(home).split("\n") if line.startswith(f"[{id}]")]
    assert all(("decided" if holds else label) in line for line in briefed)
    assert briefed or not holds
    told = hint(home)
    assert label in told if label == "not in this branch" else (LINE in told) == holds
    if LINE in (root / "checkout.py").read_text():
        assert (REASON in Coder(home).edit(LINE, "RETRIES = 9")) == holds


@pytest.mark.parametrize("later", ["no, revert that, it is insecure", "that leaks tokens. undo it"])
def test_a_fix_that_was_edited_out_again_is_no_hint(home, root, later):
    coder, _ = decide(home, "Make the checkout tests pass")
    assert LINE in hint(home)
    coder.say(later)
    coder.edit(LINE, OTHER_LINE)
    coder.done()

    assert hint(home) == ""


@pytest.mark.parametrize("before", [True, False])
def test_a_like_decision_about_another_line_leaves_the_guard_on(home, root, before):
    _, id = decide(home, f"Set the retry limit to two because {REASON}.")
    coder = Coder(home, "Set the retry delay to five because the gateway needs time to recover.")
    coder.edit("DELAY = 1", "DELAY = 5")
    coder.done()

    assert len(ask(home, "decisions")) == 2
    assert id in Coder(home, before=before).edit(LINE, "RETRIES = 9")


def test_a_rewound_turn_is_labelled_though_its_episode_goes_on(home, root):
    chat = home.chat()
    chat.turn(DECISION)
    id = newest(home)
    chat.turn("ok, go on", "I opened the migration for the orders table.")
    ask(home, "timeline")
    rewind(home, chat, id)

    assert "taken back" in home.chat().prompt(QUESTION)
    assert ask(home, "search", query=QUESTION)[0]["standing"]["state"] == "dropped"
    assert ask(home, "show", id=newest(home))["standing"]["state"] == "stands"


def test_a_retired_memory_comes_last_in_search(home, root):
    _, id = decide(home)
    home.chat().turn("The checkout page is slow.")
    assert ask(home, "search", query=QUESTION)[0]["id"] == id
    ask(home, "retire", id=id)

    first, *_, last = (hit["id"] for hit in ask(home, "search", query=QUESTION))
    assert (first, last) == (newest(home), id)
    assert ask(home, "search", query=QUESTION, limit=1)[0]["id"] == newest(home)


@pytest.mark.parametrize(("made_on", "state"), [("feature/fix", "elsewhere"), ("fix", "dropped")])
def test_a_branch_is_known_by_its_whole_name(home, root, made_on, state):
    home.git(root, "branch", "feature/fix")
    home.git(root, "branch", "fix")
    home.git(root, "checkout", "-q", made_on)
    coder, id = decide(home)
    commit(home, "Retry less")
    home.git(root, "checkout", "-q", "main")
    if made_on != "fix":
        coder.say("clean up the old branch")
        coder.run("git branch -D fix")
        coder.done()
    home.git(root, "branch", "-D", "fix")

    assert ask(home, "show", id=id)["standing"]["state"] == state


def test_another_operator_is_another_line(home, root):
    coder = Coder(home, "Allow a grace period because birthdays cross time zones.")
    coder.edit("DELAY = 1", "adult = age >= 18 + grace")
    coder.done()
    assert ask(home, "show", id=newest(home))["standing"]["note"] == "its lines are still there"
    (root / "checkout.py").write_text("adult = age < 18 - grace\n")

    standing = ask(home, "show", id=newest(home))["standing"]
    assert (standing["state"], standing["note"]) == (
        "replaced",
        "its line now has another operator",
    )


def test_a_rule_in_another_agents_file_is_still_given(home, root):
    home.chat().turn("Never push to main.")
    (root / "GEMINI.md").write_text("Never push to main.\n")
    assert "Never push to main." in brief(home)

    (root / "CLAUDE.md").write_text("Never push to main.\n")
    assert "Never push" not in brief(home)


def test_a_pinned_question_keeps_its_own_answer(home, root):
    chat = home.chat()
    chat.turn("Who approves schema changes?", "Dana does.")
    ask(home, "pin", id=newest(home))
    chat.turn("ok, go on", "I opened the migration for the orders table.")

    assert "“Who approves schema changes?” “Dana does.”" in brief(home)
