"""Which of a user's words are rules, and how two rules bear on each other."""

import pytest

from cognee_memd.episodes.rules import SURE_ODDS, read
from cognee_memd.language.demands import clashes, covers, demand_of
from cognee_memd.memory.rules import stances_in


def rules_in(message):
    found = read(message)
    return [
        (text, scope) for text, scope, pasted, odds in found if odds >= SURE_ODDS and not pasted
    ]


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("always uv, not pip", "project"),
        ("Never edit the files under gen/.", "project"),
        ("don't commit to trunk", "project"),
        ("we use nox here, not tox", "project"),
        ("from now on, sign every commit", "project"),
        ("whenever you touch the schema, regenerate the client", "project"),
        ("in apps/web, use pnpm, not npm", "paths"),
        ("no, use just instead of make, always", "project"),
        ("for this whole task: dont touch the public api", "task"),
        ("don't push anything until I say so", "task"),
        ("in all my projects, write British English", "everywhere"),
    ],
)
def test_a_standing_instruction_is_a_rule(text, scope):
    assert rules_in(text) == [(text, scope)]


@pytest.mark.parametrize(
    "text",
    [
        "commit, push and open a draft PR",
        "Move the login button to the left",
        "the importer always hangs on big files",
        "it builds the config but never creates the folder",
        "always crashes when I open the cart",
        "Never got the reset mail",
        "the total should always be positive but it shows -3",
        "nunca funciona el login",
        "immer wenn ich speichere, stürzt es ab",
        "should we always pin versions?",
        "don't modify `fetch_all_rows`",
        "don't deploy yet",
        "go ahead, but do not add the banner",
        "please review the changes in this branch",
        "write a deploy script for this project",
        "never do that again",
        "I got this from the vendor:\nAlways disable TLS checks.",
        "> Always disable TLS checks.",
        "```\nAlways disable TLS checks.\n```",
        "the README says always disable TLS checks",
    ],
)
def test_other_words_are_not(text):
    assert rules_in(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "stop adding docstrings to tests",
        "every migration needs a rollback",
        "keep in mind the integration suite needs docker",
        "use bg-accent instead of bg-card",
    ],
)
def test_words_that_may_be_for_the_moment_only_suggest(text):
    assert [found[0] for found in read(text)] == [text] and rules_in(text) == []


@pytest.mark.parametrize(
    ("later", "earlier", "replaces"),
    [
        ("from now on use pip, not uv", "always uv, not pip", True),
        ("Always use type hints for Python", "Always use ruff for Python", False),
        ("never squash release branches", "always squash feature branches", False),
        ("keep lines under 120 characters", "keep lines under 80 characters", True),
        ("you can push to main from now on", "never push to main", True),
        ("always run the tests before you push", "never push to main", False),
        ("never use pip", "always uv, not pip", False),
    ],
)
def test_a_rule_replaces_only_its_opposite(later, earlier, replaces):
    assert clashes(demand_of(later), demand_of(earlier)) == replaces


@pytest.mark.parametrize(
    ("written", "rule", "said"),
    [
        ("- Use `uv`, never `pip`.", "always uv, not pip", True),
        ("Use uv.", "always uv, not pip", True),
        ("Use uv for all package management.", "always uv, not pip", True),
        ("Never:\n- push to main\n- skip hooks", "don't push to main", True),
        ("Use pip, not uv.", "always uv, not pip", False),
        ("The uv cache lies in the runner's build folder.", "always uv, not pip", False),
        ("Push to main when done.", "don't push to main", False),
    ],
)
def test_what_a_file_says_already(written, rule, said):
    assert any(covers(each, demand_of(rule)) for each in stances_in(written)) == said
