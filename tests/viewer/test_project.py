"""A project's page, and curating, in Chromium. The tests share a daemon, and not their memories."""

import signal
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from cognee_memd.base.errors import UserError
from cognee_memd.daemon.methods.browse import PAGE
from tests.harness import DECISION, QUESTION, REASON, Home, context_of
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

TYPED = "It was the connection pool."


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("project")) as home:
        home.patient = True  # it is made before any test says so
        home.start()
        for scene in (scenes.carts, scenes.checkout, scenes.rules):
            scene(home)
        for scene in (scenes.paste, scenes.unfinished, scenes.objection):
            scene(home)
        yield home


@pytest.fixture(scope="module")
def context(shared):
    ui = Ui(shared)
    with chromium() as browser, browser.new_context(base_url=ui.origin) as context:
        with context.new_page() as first:
            first.goto(ui.link)
            expect(first.locator("h1")).to_have_text("shop")
        yield context


@pytest.fixture
def tab(context):
    errors = []
    with context.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture
def own(shared, request):
    """The folder of a project that only this test uses."""
    return str(shared.project(request.node.originalname[5:25]))


def open_view(tab, view, **params):
    tab.goto(f"/#/{view}?{urlencode({'dataset': 'agent_sessions'} | params)}")
    return tab.locator("main")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def rows(tab, section):
    return tab.get_by_role("region", name=section).locator(".belief")


def row(tab, section, text):
    return rows(tab, section).filter(has_text=text)


def show(tab, name):
    tab.get_by_role("group", name="Lessons").get_by_role("button", name=name).click()


def open_source(lesson):
    lesson.get_by_text("The words behind it").click()
    lesson.locator("figure a").first.click()


def brief(home, cwd=None):
    return context_of(home.chat(cwd=cwd).fire("SessionStart", source="startup"))


def notes(home, cwd, *texts, **params):
    return [home.call("remember", text=text, cwd=cwd, **params)["id"] for text in texts]


def write(tab, text):
    tab.get_by_role("dialog").get_by_role("textbox").fill(text)
    press(tab.get_by_role("dialog"), "Save")


def start_correcting(tab, id):
    press(open_view(tab, "turn", id=id), "Correct")
    field = tab.get_by_label("What is true")
    field.press_sequentially(TYPED)
    return field


@pytest.fixture
def shop(tab, shared):
    open_view(tab, "project", project=shared.project())
    return tab


def test_a_decision_has_its_reason_and_is_traced_edited_confirmed_and_retired(shop, shared):
    sqlite = row(shop, "Decisions and notes", "from Redis to SQLite")
    expect(sqlite).to_contain_text("because eviction was dropping full carts")
    expect(sqlite).to_contain_text("Replaced: Let's store carts in Redis")
    open_source(sqlite)
    expect(shop.locator("h1")).to_contain_text("Switch carts from Redis to SQLite")
    shop.go_back()

    press(sqlite, "Edit")
    write(shop, TYPED)
    sqlite = row(shop, "Decisions and notes", TYPED)
    expect(sqlite).to_contain_text("New chats get it")
    assert TYPED in brief(shared)
    press(sqlite, "Retire")
    expect(sqlite).to_have_count(0)
    show(shop, "No longer holds")
    retired = row(shop, "No longer in force", TYPED)
    expect(retired).to_contain_text("Retired")
    assert TYPED not in brief(shared)
    press(retired, "Still holds")
    show(shop, "What holds")
    expect(sqlite).to_be_visible()


def test_unfinished_work_is_corrected_and_retired_for_the_brief_too(shop, shared):
    work = row(shop, "Unfinished work", scenes.GOAL)
    for text in ("Round the credit notes", "10.01 != 10.00", "half cents"):
        expect(work).to_contain_text(text)
    press(work, "Edit")
    write(shop, "Leave old invoices alone.")
    expect(work).to_contain_text("Leave old invoices alone.")
    assert "User's correction: “Leave old invoices alone.”\n  Goal" in brief(shared)
    press(work, "Retire")
    press(shop.get_by_role("dialog"), "Retire")
    expect(work).to_have_count(0)
    assert scenes.GOAL not in brief(shared)


def test_a_rule_is_confirmed_reworded_retired_and_put_back_as_reworded(shop, shared):
    reworded = "Never push straight to main or to release."
    rule = row(shop, "Rules", "Never push")
    expect(rows(shop, "Decisions and notes").filter(has_text="integer cents")).to_have_count(0)
    press(rule, "Confirm")
    expect(rule).to_contain_text("Confirmed")
    press(rule, "Edit")
    write(shop, reworded)
    expect(rule).to_contain_text(reworded)
    press(rule, "Retire")
    expect(rule).to_have_count(0)
    assert "Never push" not in brief(shared)
    show(shop, "No longer holds")
    press(row(shop, "No longer in force", "Never push"), "Put in force")
    expect(shop.get_by_role("status")).to_have_text("Brought back. It holds in shop only.")
    assert reworded in brief(shared)
    show(shop, "What holds")
    expect(rule.locator("blockquote")).to_have_text(scenes.RULE)
    open_source(rule)
    expect(shop.locator("h1")).to_have_text(scenes.RULE)


def test_suggestions_wait_for_a_yes_or_no(shop, shared):
    for text, answer in zip(scenes.SUGGESTIONS, ["Yes", "No"], strict=True):
        assert text not in brief(shared)
        waiting = row(shop, "Waiting for a yes or no", text)
        press(waiting, answer)
        expect(waiting).to_have_count(0)
    assert [text in brief(shared) for text in scenes.SUGGESTIONS] == [True, False]


@pytest.mark.parametrize(
    ("answer", "state"), [("Yes, retire it", "retired"), ("No, it holds", "stands")]
)
def test_a_dispute_waits_for_a_yes_or_no(tab, shared, answer, state):
    id = scenes.ids(shared, "checkout")[1]
    shared.call("disputes.settle", id=id, verdict="open")
    open_view(tab, "project", project=shared.project())
    waiting = row(tab, "Waiting for a yes or no", scenes.CAUSE)
    expect(waiting).to_contain_text(scenes.OBJECTION)
    press(waiting, answer)
    expect(waiting).to_have_count(0)
    assert shared.call("show", id=id)["standing"]["state"] == state


def test_notes_and_rules_are_added_to_the_project_that_is_shown(tab, shared, own):
    notes(shared, own, "Staging runs on the blue cluster.")
    (shared.path / own / ".cognee-memd.conf").write_text("COGNEE_CAPTURE_REDACT_PATTERNS=ACME-\\d+")
    main = open_view(tab, "project", project=own)
    press(main, "Add a note")
    write(tab, "Deploys need the VPN, because of ACME-4417.")
    expect(row(tab, "Decisions and notes", "Deploys need the VPN")).to_be_visible()
    assert shared.files_holding("ACME-4417") == []
    press(main, "Add a rule")
    write(tab, "x" * 501)
    expect(tab.get_by_role("dialog")).to_contain_text("over 500 characters")
    write(tab, "Logs go to stderr.")
    expect(rows(tab, "Rules")).to_contain_text(["Logs go to stderr."])
    assert "Logs go to stderr." in brief(shared, own)
    assert "stderr" not in brief(shared)


def test_a_note_joins_a_project_whose_folder_has_gone(shared, own):
    notes(shared, own, "The first.")
    (shared.path / own).rename(f"{own}-moved")
    shared.call("browse.remember", project=own, text="The second.")
    listed = shared.call("browse.project", project=own)["lessons"]
    assert [each["statement"] for each in listed] == ["The second.", "The first."]
    with pytest.raises(UserError, match="has no project"):
        shared.call("browse.remember", project="elsewhere", text="The third.")


def test_many_are_retired_or_forgotten_without_leaving_the_list(tab, shared, own):
    ids = notes(shared, own, "Alpha is first.", "Beta is second.", "Gamma is third.")
    main, dialog = open_view(tab, "timeline", project=own), tab.get_by_role("dialog")
    address = tab.url
    for verb, words in [("Retire", ["Alpha", "Gamma"]), ("Forget", ["Alpha", "Beta"])]:
        for word in words:
            tab.get_by_label(f"Select: {word}").check()
        press(main, f"{verb} selected")
        expect(dialog.get_by_role("listitem")).to_contain_text(words[::-1])
        press(dialog, verb)
        expect(dialog).to_have_count(0)
        expect(main.locator(".pick:checked")).to_have_count(0)
    expect(main.locator(".card")).to_contain_text(["Gamma"])
    expect(main.locator(".card")).to_have_count(1)
    assert tab.url == address and shared.call("show", id=ids[2])["replaced"]
    assert shared.files_holding("Beta is second") == []


def test_ticks_outlast_a_row_that_arrives(tab, shared, own):
    notes(shared, own, "Delta is ticked.")
    main = open_view(tab, "project", project=own)
    tab.get_by_label("Select: Delta").check()
    notes(shared, own, "Epsilon came later.")
    expect(main).to_contain_text("Epsilon")
    press(main, "Retire selected")
    expect(tab.get_by_role("dialog").get_by_role("listitem")).to_have_text(["Delta is ticked."])


def test_forgetting_returns_to_the_list_and_offers_the_turns_that_repeat_it(tab, shared, own):
    shared.chat(cwd=own).turn(DECISION, "The limit is set.")
    assert REASON in shared.chat(cwd=own).turn(QUESTION, f"We chose two because {REASON}.")
    main, dialog = open_view(tab, "project", project=own), tab.get_by_role("dialog")
    expect(rows(tab, "Decisions and notes")).to_be_visible()  # the address is whole by then
    address = tab.url
    open_source(main)
    press(main, "Forget")
    expect(dialog).to_contain_text("Forget this turn")
    dialog.get_by_label("Also forget 1 turn").check()
    expect(dialog).to_contain_text("Forget 2 turns")
    press(dialog, "Forget")
    expect(tab.get_by_role("status")).to_have_text("Forgot 2 turns.")
    expect(tab).to_have_url(address)
    assert shared.files_holding(REASON) == []


def test_once_forget_is_pressed_nothing_pretends_to_cancel_it(tab, shared, own):
    (id,) = notes(shared, own, "Soon to go.")
    held = []
    tab.route("**/rpc/forget", lambda route: held.append(route))
    press(open_view(tab, "turn", id=id), "Forget")
    dialog = tab.get_by_role("dialog")
    press(dialog, "Forget")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    for _ in range(3):
        tab.keyboard.press("Escape")
        expect(dialog).to_contain_text("can no longer be cancelled")
    held[0].continue_()
    expect(tab.get_by_role("status")).to_have_text("Forgot 1 turn.")
    expect(dialog).to_have_count(0)


def test_escape_cancel_back_and_reload_ask_before_typed_text_is_lost(tab, shared, own):
    (id,) = notes(shared, own, "It was the proxy.")
    expect(open_view(tab, "marked", dataset="other")).to_contain_text("No turn is marked")
    field, dialog = start_correcting(tab, id), tab.get_by_role("dialog")
    question = dialog.get_by_text("Discard what you typed?")

    asked = []
    tab.on("dialog", lambda native: (asked.append(native.type), native.dismiss()))
    tab.evaluate("location.reload()")
    for leave in (
        lambda: [tab.keyboard.press("Escape") for _ in range(3)],
        lambda: press(dialog, "Cancel"),
        tab.go_back,
    ):
        leave()
        expect(question).to_be_visible()
        press(dialog, "Keep editing")
        expect(field).to_have_value(TYPED)
    assert asked == ["beforeunload"]
    press(dialog, "Save")  # the page behind it is another dataset's by now
    expect(dialog).to_have_count(0)
    assert shared.call("show", id=id)["correction"] == TYPED


def test_only_spaces_save_nothing_and_discarding_keeps_the_old_correction(tab, shared, own):
    (id,) = notes(shared, own, "It was the proxy.")
    shared.call("correct", id=id, text=TYPED)
    press(open_view(tab, "turn", id=id), "Edit correction")
    dialog = tab.get_by_role("dialog")
    write(tab, " \n\u00a0\u200b ")
    expect(dialog).to_contain_text("There is nothing to save")
    dialog.get_by_role("textbox").fill("Second thoughts")
    press(dialog, "Cancel")
    press(dialog, "Discard")
    expect(tab.locator("dialog")).to_have_count(0)
    assert shared.call("show", id=id)["correction"] == TYPED


def test_typed_text_outlasts_a_restart_of_the_command(tab, shared, own):
    (id,) = notes(shared, own, "It was the proxy.")
    ui = Ui(shared)
    tab.goto(ui.link)
    tab.wait_for_selector(".columns")
    tab.evaluate("id => { location.hash = `/turn?id=${id}` }", id)
    press(tab, "Correct")
    ui.process.send_signal(signal.SIGINT)
    ui.process.wait()
    write(tab, TYPED)
    expect(tab.get_by_role("dialog")).to_contain_text(f"cognee-memd ui --port {ui.port}")

    with tab.context.new_page() as other:
        other.goto(Ui(shared, "--no-open", "--port", str(ui.port)).link)
        other.wait_for_selector(".columns")
    press(tab, "Save")
    expect(tab.locator("main")).to_contain_text(TYPED)


def test_a_fourth_pin_says_which_one_a_new_chat_is_not_told(tab, shared, own):
    oldest, *others, newest = notes(shared, own, *(f"Pin number {n}." for n in range(4)))
    for id in (oldest, *others):
        shared.call("pin", id=id)
    press(open_view(tab, "turn", id=newest), "Pin")
    expect(tab.get_by_role("status")).to_contain_text("“Pin number 0.” is older")
    left_out = open_view(tab, "marked", project=own).locator(".card", has_text="3 newest pinned")
    expect(left_out).to_contain_text(["Pin number 0."])
    expect(left_out).to_have_count(1)
    past_the_end = open_view(tab, "marked", project=own, offset=PAGE)
    expect(past_the_end).to_contain_text("The list now ends before it")


@pytest.mark.parametrize(
    ("view", "sessions", "turns", "onward", "back"),
    [("timeline", PAGE + 1, 1, "Older", "Newest"), ("session", 1, PAGE + 1, "Later", "First")],
)
def test_an_emptied_second_page_says_so(tab, shared, view, sessions, turns, onward, back):
    scenes.history(shared, sessions, turns, "--dataset", view)
    main = open_view(tab, view, dataset=view, session="s0")
    main.get_by_role("link", name=onward).click()
    expect(main.locator(".card")).to_have_count(1)
    main.get_by_role("checkbox").check()
    press(main, "Forget selected")
    press(tab.get_by_role("dialog"), "Forget")
    expect(main).to_contain_text("The list now ends before it")
    main.get_by_role("link", name=back).click()
    expect(main.locator(".card")).to_have_count(PAGE)


def test_two_projects_with_one_name_are_told_apart(tab, shared):
    for folder in ("work/api", "play/api"):
        notes(shared, str(shared.project(folder)), "It serves JSON.", dataset="twins")
    labels = ["api (play/api)", "api (work/api)"]
    main = open_view(tab, "timeline", dataset="twins")
    expect(main.locator(".card")).to_contain_text(labels)
    open_view(tab, "project", dataset="twins")
    for label in labels[::-1]:
        tab.locator("#project").select_option(label=label)
        expect(tab.locator("h1")).to_have_text(label)


def test_an_agents_proposals_are_accepted_or_declined(tab, shared, own):
    id = shared.call("remember", text=DECISION, cwd=own)["id"]
    for method, params in (("correct", {"text": TYPED}), ("forget", {"ids": [id]})):
        with pytest.raises(UserError, match="nothing was changed yet"):
            shared.call(method, id=id, as_chat=True, **params)
    open_view(tab, "project", project=shared.call("browse.project", cwd=own)["id"])
    press(row(tab, "Waiting for a yes or no", "delete for good"), "Decline")
    expect(rows(tab, "Waiting for a yes or no")).to_have_count(1)
    press(row(tab, "Waiting for a yes or no", TYPED), "Accept")
    expect(row(tab, "Decisions and notes", TYPED)).to_contain_text("Written by an agent")
    assert shared.call("proposals") == []
