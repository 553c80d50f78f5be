"""What the buttons do and say, in Chromium. The tests share a daemon, and not their memories."""

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION, QUESTION, REASON, Home
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium
from tests.viewer.test_project import brief, notes, open_view, press, row, rows, write

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)> \u202e" + "W" * 60


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("actions")) as home:
        home.patient = True  # it is made before any test says so
        home.start()
        ui = Ui(home)
        with chromium() as browser, browser.new_context(base_url=ui.origin) as context:
            with context.new_page() as first:
                first.goto(ui.link)
                expect(first.locator("h1")).to_be_visible()
            yield home, context


@pytest.fixture
def place(shared, request):
    """A home, a project in it that only this test uses, and a tab."""
    home, context = shared
    errors = []
    with context.new_page() as tab:
        tab.on("pageerror", lambda error: errors.append(error))
        yield home, str(home.project(request.node.originalname[5:20])), tab
    assert errors == []


def test_adding_a_rule_names_the_one_that_it_ends(place):
    home, own, tab = place
    notes(home, own, f"Always deploy {MARKUP} on Fridays.", rule=True)
    press(open_view(tab, "project", project=own), "Add a rule")
    write(tab, f"Never deploy {MARKUP} on Fridays.")
    status = tab.get_by_role("status")
    expect(status).to_contain_text("No longer in force: “Always deploy <img src=x")
    assert "\u202e" not in status.text_content() and status.locator("img").count() == 0
    assert status.locator("p").evaluate("p => p.scrollWidth <= p.clientWidth")
    press(row(tab, "Rules", "Never deploy"), "Retire")
    expect(status).to_contain_text("In force again: “Always deploy")


def test_correcting_a_disputed_memory_settles_it(place):
    home, own, tab = place
    home.chat(cwd=own).turn(DECISION, "The limit is set.")
    chat = home.chat(cwd=own)
    chat.turn(QUESTION, f"We chose two because {REASON}.")
    chat.turn(scenes.OBJECTION)
    open_view(tab, "project", project=own)
    press(rows(tab, "Waiting for a yes or no"), "Edit")
    write(tab, "It was the connection pool.")
    expect(tab.get_by_role("status")).to_contain_text("That settles its dispute.")
    expect(rows(tab, "Waiting for a yes or no")).to_have_count(0)
    expect(rows(tab, "Decisions and notes")).to_contain_text("It was the connection pool.")


def test_scope_follows_the_words_and_is_edited(place):
    home, own, tab = place
    other, status = home.project("other"), tab.get_by_role("status")
    home.chat(cwd=own).turn("In all my projects, never use pip.")
    open_view(tab, "project", project=own)
    rule, dialog = row(tab, "Rules", "never use pip"), tab.get_by_role("dialog")
    assert "pip" in brief(home, other)
    press(rule, "Edit")
    write(tab, "In this project only, never use pip.")
    expect(status).to_have_text("Correction saved. It holds in scope_follows_t only.")
    expect(rule).not_to_contain_text("In all projects")
    assert "pip" not in brief(home, other)

    press(rule, "Scope")
    dialog.get_by_label("In some paths").check()
    write(tab, "../up")
    expect(dialog).to_contain_text("is not inside the project")
    write(tab, f"web/\n\n{MARKUP}")
    expect(rule).to_contain_text("Only in web, <img src=x")
    assert "(only in web" in brief(home, own)


def test_forgetting_shows_the_words_that_are_repeated_and_no_other_turn(place):
    home, own, tab = place
    fact = "The staging box is called quokka-7 and stands in the cellar."
    (id,) = notes(home, own, fact)
    home.chat(cwd=own).turn("Write the runbook", f"I wrote it. {fact} {MARKUP}")
    home.chat(cwd=own).turn("Move the staging docs. Then colour the box on the page.", "Stands.")
    press(open_view(tab, "turn", id=id), "Forget")
    dialog = tab.get_by_role("dialog")
    expect(dialog.locator("q")).to_have_text([fact])
    press(dialog, "Forget")
    expect(tab.get_by_role("status")).to_contain_text("Those words were cut from 1 turn")
    assert home.files_holding("quokka") == []
