"""Injected shows what an agent was handed, all of it and nothing else, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION, QUESTION, context_of
from tests.lessons.test_writing import lesson, say, statements, stored, submit
from tests.recall.test_guard import START, Coder
from tests.viewer import scenes
from tests.viewer.test_browser import MARKUP, browser, enter, page, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

SEED = "`make seed` wipes the staging database; use `make seed-local`."
QUOTED = re.compile(r"“(.+?)”|`([^`\n]+)`(?= →| passed)")


def assert_shows(card, block):
    """Each quotation and command of the block is a line of the card, in order, and no other is."""
    given = [words or code for words, code in QUOTED.findall(block)]
    lines = card.locator(".seen > p").filter(has_not_text="Files:")
    expect(lines).to_have_count(len(given))
    expect(lines).to_contain_text(given)


def test_an_episode_of_two_turns_is_shown_as_it_was_handed_over(page, home):
    scenes.checkout(home)
    home.call("search", query=QUESTION)  # it waits until the turns are derived
    block = home.chat().prompt("Why did checkout keep timing out under load, and what fixed it?")
    assert "Failed" in block and "Fixed by" in block
    enter(page, home)
    card = visit(page, "injections").locator(".card").first
    assert_shows(card, block)
    for line in (f"Failed: {scenes.CHECK}", "Fixed by: ", f"Then passed: {scenes.CHECK}"):
        expect(card).to_contain_text(line)
    expect(card.locator("p", has_text="Files:").locator("code")).to_have_text(
        ["src/checkout.py", "src/gateway.py"]
    )


def test_unfinished_work_is_shown_with_only_the_todos_that_fitted(page, home):
    chat = home.chat()
    chat.prompt(scenes.GOAL)
    chat.edit("src/billing.py", "round(total)", "to_cents(total)")
    chat.answer("I began.")
    chat.prompt("go on")
    todos = [{"content": f'Round the "note {n}" total', "status": "pending"} for n in range(12)]
    chat.tool("TodoWrite", {"todos": todos}, {})
    chat.bash("pytest tests/test_billing.py", "AssertionError: 10.01 != 10.00", ok=False)
    chat.answer("Remaining work:\n\n- Handle the half cents.\n- Update the invoices.")
    chat.end()
    block = context_of(home.chat().fire("SessionStart", source="startup"))
    assert "and 2 more" in block
    enter(page, home)
    assert_shows(visit(page, "injections").locator(".card").first, block)


def test_rules_and_lessons_are_listed_as_given_until_they_are_forgotten(page, home):
    scenes.rules(home)
    quote = say(home, f"make seed wiped the staging database, use make seed-local {MARKUP}")
    hostile = f"The staging database was wiped \u202e {MARKUP}"
    submit(home, lesson(SEED, quote, kind="pitfall", weight=3, reason=hostile))
    assert statements(home) == [SEED]
    coder = Coder(home)
    coder.chat.start()
    assert SEED in coder.run("make seed")
    rule = next(r for r in home.call("rules", cwd=str(home.project())) if r["text"] == scenes.RULE)
    home.call("correct", id=rule["id"], text="Never push to main or release.")

    enter(page, home)
    main = visit(page, "injections")
    guard, brief = (
        main.locator(".card").nth(0),
        main.locator(".card", has_text="session start").first,
    )
    rules = brief.locator("details", has_text="2 rules of yours").locator("p:not(.facts)")
    assert sorted(rules.all_text_contents()) == [
        "Rule: Money is integer cents.",
        f"Rule: {scenes.RULE}",
    ]
    expect(brief).to_contain_text(f"Pitfall: {SEED.replace('`', '')}")
    expect(brief).not_to_contain_text("Why:")
    expect(guard).to_contain_text("Why: The staging database was wiped")
    expect(guard).to_contain_text(MARKUP)
    expect(main.locator("img, script")).to_have_count(0)
    assert "\u202e" not in main.text_content()

    home.call("forget", ids=[stored(home)[0]["id"], rule["id"]])
    expect(brief).to_contain_text("1 rule cannot be shown")
    expect(main).to_contain_text("Money is integer cents.")
    assert "seed" not in main.text_content() and "Never push" not in main.text_content()


def test_the_guard_is_shown_with_its_line(page, home):
    (home.project() / "checkout.py").write_text(START)
    author = Coder(home, DECISION)
    author.edit("RETRIES = 3", "RETRIES = 2")
    author.done()
    block = Coder(home).edit("RETRIES = 2", "RETRIES = 5")
    enter(page, home)
    card = visit(page, "injections").locator(".card", has_text="At an edit")
    lines = ["You are changing: RETRIES = 2", "In: checkout.py", f"User: {DECISION}"]
    expect(card.locator(".seen > p")).to_have_text(lines)
    assert all(line.partition(": ")[2] in block for line in lines)
