"""A lesson comes at the action that it concerns."""

import pytest

from cognee_memd.domain.lessons import Lesson
from cognee_memd.episodes import occasions
from cognee_memd.episodes.breaches import calls_in
from tests.harness import context_of
from tests.recall.test_guard import Coder
from tests.recall.test_lessons import RULE, TICKET, start, teach


def test_a_commit_convention_comes_at_the_commit_though_the_brief_gave_it(home):
    teach(home, TICKET, "rule", RULE, 3, reason="Jenkins rejects others.")
    coder = Coder(home)
    assert RULE in start(coder.chat)
    assert coder.run("git log --grep commit") + coder.run("git add -A") == ""
    assert f"{RULE} Why: Jenkins rejects others." in coder.run("git add -A && git commit -m 'Fix'")
    assert coder.run("git commit -m 'Fix more'") == ""
    assert RULE in Coder(home).run("git -C . commit -am Fix")


def test_a_pitfall_comes_at_its_command_or_its_error(home):
    seed = "`make seed` wipes the staging database; use `make seed-local`."
    teach(home, "make seed wiped the staging database, use make seed-local", "pitfall", seed, 2)
    pool = "Tests fail with 'too many clients already' while the dev server holds the pool."
    said = "tests fail with too many clients already while the dev server holds the pool"
    teach(home, said, "pitfall", pool, 2)
    coder = Coder(home)
    assert coder.run("make seed-local") + coder.run("echo make seed") == ""
    assert seed in coder.run("make seed") and coder.run("make seed") == ""

    def fail(error):
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
        return context_of(coder.send("PostToolUseFailure", **call, error=error))

    assert fail("OSError: too many open files") == ""
    told = [fail("OperationalError: FATAL: sorry, too many clients already") for _ in range(2)]
    assert [pool in each for each in told] == [True, False]


def test_a_paths_rule_comes_at_the_first_edit_there(home):
    for folder in ("billing", "billing_docs"):
        (home.project() / folder).mkdir()
    rule = "Keep amounts as whole cents."
    said = "in billing/ keep amounts as whole cents"
    teach(home, said, "rule", rule, 2, scope="paths", files=["billing/"])
    coder = Coder(home)
    assert coder.write("RATE = 1.5\n", "billing_docs/tax.py") == ""
    assert rule in coder.write("RATE = 1.5\n", "billing/tax.py")
    assert coder.write("FEE = 2\n", "billing/fees.py") == ""


@pytest.mark.parametrize(
    ("rule", "concerned", "other"),
    [
        ("Run the formatter before committing or pushing.", "git push", "git pull"),
        ("Open pull requests as drafts.", "gh pr create", "gh pr view 3"),
        ("Never commit to main.", "git commit -m x", "git show main"),
        ("Never commit the .env file; never run `git stash`.", "git stash", "git commit -m x"),
        ("Do not force push.", "git push --force", "git push"),
        ("Use pnpm for every package.", "npm install zod", "pnpm install"),
        (
            "Do not add another branch, and never use --no-verify.",
            "git am --no-verify",
            "git branch",
        ),
    ],
)
def test_which_commands_a_written_rule_concerns(rule, concerned, other):
    lesson = Lesson(id="L1", kind="rule", statement=rule)
    found = [
        bool(occasions.concerning([lesson], *calls_in(command))) for command in (concerned, other)
    ]
    assert found == [True, False]
