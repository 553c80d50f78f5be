"""The viewer in Chromium."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.capture.test_sayings import say_everything
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.server.fake import FakeServer
from tests.server.launching import use
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">&amp;'
LOCAL = ("http://127.0.0.1:", "file:")
SECTIONS = ["project", "timeline", "files", "injections", "marked", "health"]
GO_TO = """address => new Promise(done => {
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = address;
})"""
# The least contrast of any text with what lies behind it, by WCAG's formula.
LEAST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    function luminance(layers) {
        for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => v / 255)
            .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }
    const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
    return Math.min(...[...document.querySelectorAll("main *:not(title), #side *:not(option)")]
        .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
        .map(e => luminance([getComputedStyle(e).color]) / luminance(behind(e)))
        .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A page on which a script error, an alert, a policy breach or an outside request fails."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line))
        page.on("request", lambda r: r.url.startswith(LOCAL) or faults.append(r))
        yield page
    assert faults == []


def enter(page, home):
    ui = Ui(home)
    page.goto(ui.link)
    page.wait_for_selector("h1")
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Timeline").click()
    expect(page.locator("h1")).to_have_text("Timeline")
    return ui


def visit(page, view, **params):
    page.evaluate(GO_TO, f"/{view}?{urlencode(params)}")
    page.wait_for_selector("main[aria-busy=false]")
    return page.locator("main")


def press(page, name):
    within = page.locator("dialog") if page.locator("dialog").count() else page
    within.get_by_role("button", name=name, exact=True).click()


def every_view(page, home, session, path, query):
    for view in SECTIONS:
        yield visit(page, view)
    yield visit(page, "session", session=session)
    yield visit(page, "file", path=path)
    yield visit(page, "search", query=query)
    yield visit(page, "turn", id=scenes.ids(home, session)[0])


def test_from_the_timeline_to_an_episode_its_file_and_back(page, lived_in):
    enter(page, lived_in)
    page.get_by_role("link", name=scenes.TRIGGER).click()
    page.get_by_role("link", name=scenes.CAUSE).click()
    stages = page.get_by_role("list", name="Episode").locator("> li")
    told = [scenes.TRIGGER, "503 on attempt 3", "RETRIES = 2", scenes.CAUSE, "src/checkout.py"]
    expect(stages).to_contain_text(told)
    page.locator("summary", has_text=scenes.CHECK).click()
    expect(page.get_by_text("14 passed")).to_be_visible()

    page.get_by_role("link", name="src/checkout.py").click()
    expect(page.locator("h1")).to_have_text("src/checkout.py")
    expect(page.locator(".card")).to_contain_text([scenes.CAUSE])
    for title in (scenes.CAUSE, scenes.TRIGGER, "Timeline"):
        page.go_back()
        expect(page.locator("h1")).to_contain_text(title)


def test_a_turn_shows_who_said_what_and_a_refusal_as_no_failure(page, home):
    say_everything(home.chat("talk"), MARKUP)
    enter(page, home)
    record = visit(page, "turn", id=scenes.ids(home, "talk")[0]).locator(".record")
    for text in ("User (refusal)", f"Refusal {MARKUP}", "Subagent (report)", "Bash refused"):
        expect(record).to_contain_text(text)


def test_injections_plots_and_the_project_choice(page, lived_in):
    enter(page, lived_in)
    latest = visit(page, "injections").locator(".card").first
    for text in (QUESTION, scenes.CAUSE, "It matches the prompt"):
        expect(latest).to_contain_text(text)

    wait_for(lambda: not lived_in.status()["sync_queue"])
    main = visit(page, "health")
    expect(main.locator(".plot circle")).to_have_count(len(lived_in.call("latency")))
    expect(main).to_contain_text("At exit: 4")

    visit(page, "timeline")
    page.get_by_label("Project").select_option(label="reports")
    expect(page.locator(".card")).to_have_count(1)
    page.reload()
    expect(page.locator(".card")).to_contain_text(["nightly export"])


def test_marks_are_made_and_undone(page, home, decided):
    enter(page, home)
    visit(page, "turn", id=decided)
    badges = page.locator(".heading .badge")
    press(page, "Pin")
    expect(badges).to_have_text(["Pinned"])
    press(page, "Retire")
    expect(badges).to_have_text(["Pinned", "Retired"])
    press(page, "Correct")
    page.get_by_label("What is true").fill("x" * 2_001)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("over 2,000 characters")
    expect(page.get_by_label("What is true")).to_have_value("x" * 2_001)
    page.get_by_label("What is true").fill("It was the pool.")
    press(page, "Save")
    expect(badges).to_have_text(["Pinned", "Corrected", "Retired"])
    assert home.call("show", id=decided)["correction"] == "It was the pool."

    for left, undo in [(2, "Unpin"), (1, "Still holds"), (0, "Remove correction")]:
        press(page, undo)
        expect(badges).to_have_count(left)
    assert home.call("browse.marked")["items"] == []


def test_forgetting_asks_first(page, home, decided):
    scenes.reports(home)
    enter(page, home)
    visit(page, "turn", id=decided)
    press(page, "Forget")
    expect(page.get_by_role("dialog")).to_contain_text(DECISION)
    page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(page.locator("dialog")).to_have_count(0)
    assert home.status()["stored"]["turns"] == 3

    press(page, "Forget")
    page.wait_for_selector("dialog")
    press(page, "Forget")
    expect(page.get_by_role("status")).to_have_text("Forgot 1 turn.")
    expect(page.locator("h1")).to_have_text("Timeline")
    assert home.files_holding(DECISION) == []
    expect(visit(page, "turn", id=decided)).to_contain_text("has been forgotten")

    visit(page, "session", session="reports")
    press(page, "Forget session")
    expect(page.get_by_role("dialog")).to_contain_text("Forget 2 turns")
    press(page, "Forget")
    expect(page.locator("main")).to_contain_text("Nothing is remembered here yet")


def test_the_keyboard_alone_finds_and_corrects_a_memory(page, home, decided):
    enter(page, home)
    keys = page.keyboard
    keys.press("/")
    keys.type("checkout retries\n")
    expect(page.locator("main")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(page.locator("#pin")).to_be_visible()
    for key in ("Tab", "Tab", "Tab", "Space"):  # past the trail's two links
        keys.press(key)
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    keys.type("See a/b.")
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(page.get_by_role("button", name="Edit correction")).to_be_focused()
    assert home.call("show", id=decided)["correction"] == "See a/b."


def test_captured_markup_stays_text_in_every_view(page, home):
    project, path = home.project("<img src=x>"), "<img src=y>&id=#.py"
    chat = home.chat(MARKUP, cwd=project)
    chat.prompt(f"We chose two checkout retries because {MARKUP} \u202eand \x1b[2J")
    chat.bash(f"make '{MARKUP}'", f"Error: {MARKUP}", ok=False)
    chat.edit(path, "a", MARKUP)
    chat.answer(MARKUP)
    chat.end()
    home.call("correct", id=scenes.ids(home, MARKUP)[0], text=MARKUP)
    home.chat(cwd=project).turn(QUESTION)
    enter(page, home)

    for main in every_view(page, home, MARKUP, path, f"checkout {MARKUP}"):
        for summary in main.locator("summary").all():
            summary.click()
        text = main.text_content()
        assert ("Hook latency" if "health" in page.url else "<img src=") in text
        assert not {"\u202e", "\x1b"} & set(text) and "<img" not in page.title()
        expect(main.locator("img, script, [onerror], a:not([href^='#/'])")).to_have_count(0)
    expect(main.locator(".record")).to_contain_text(f"Error: {MARKUP}")
    main.get_by_role("link", name=path).click()
    expect(page.locator("h1")).to_have_text(path)
    expect(page.locator(".card")).to_have_count(1)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 320)])
def test_every_view_is_legible_and_fits(page, lived_in, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 720})
    enter(page, lived_in)
    for _ in every_view(page, lived_in, "checkout", "src/cart.py", f"checkout {'x' * 200}"):
        assert page.evaluate(LEAST_CONTRAST) >= 4.5, page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url


def test_the_theme_follows_the_system_until_one_is_chosen(page, lived_in):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    enter(page, lived_in)
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_label("Theme").select_option("light")
    page.reload()
    assert background() == light


def test_back_returns_to_the_same_page_and_place(page, home):
    scenes.history(home, 61)
    enter(page, home)
    page.get_by_role("link", name="Older").click()
    link = page.get_by_role("link", name="Task 5.0")
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_have_text("Task 5.0")
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == place > 0


def test_empty_views_and_faults_say_what_to_do(page, home):
    ui = enter(page, home)
    for view in ("files", "injections", "marked", "search", "session", "file", "timeline"):
        expect(visit(page, view).locator(".empty h2")).to_be_visible()
    expect(visit(page, "health")).to_contain_text("No hook has fired")
    expect(visit(page, "constructor")).to_contain_text("no such page")
    ui.process.terminate()
    ui.process.wait()
    expect(visit(page, "files").get_by_role("alert")).to_contain_text("Run cognee-memd ui")


def test_the_launcher_lets_one_browser_in_and_leaves_no_trace(page, browser, home, decided):
    requests = []
    page.on("request", lambda request: requests.append(request))
    ui = Ui(home, "--dataset", "agent_sessions", env={"BROWSER": "true"})
    (launcher,) = home.state.path.glob("viewer-*.html")
    wait_for(launcher.read_text)
    page.goto(launcher.as_uri(), wait_until="commit")
    expect(page.locator("main")).to_contain_text(REASON)
    assert "ticket" not in page.url and page.context.cookies() == []
    assert not any(request.headers.get("referer") for request in requests)

    second_tab = page.context.new_page()
    second_tab.goto(ui.link)
    expect(second_tab.locator("main")).to_contain_text(REASON)
    with browser.new_context() as stranger:
        late = stranger.new_page()
        late.goto(ui.link)
        expect(late.get_by_role("alert")).to_contain_text("has not been let in")
        late.goto(ui.next_link())
        expect(late.locator("main")).to_contain_text(REASON)


def test_a_memory_that_only_the_server_has_can_be_read_and_forgotten(page, cold_home):
    with FakeServer() as server:
        use(cold_home, server.settings)
        cold_home.start()
        scenes.carts(cold_home)
        wait_for(lambda: "SQLite" in server.graph())
        server.documents["d1"] = ([], "Staging deploys need the VPN.")
        enter(page, cold_home)
        expect(visit(page, "health").locator("dt", has_text="Server")).to_be_visible()
        visit(page, "search", query="staging deploys VPN").get_by_role("link", name="VPN").click()
        expect(page.locator(".heading button")).to_have_text(["Forget"])
        press(page, "Forget")
        page.wait_for_selector("dialog")
        press(page, "Forget")
        expect(page.get_by_role("status")).to_contain_text("Forgot")
        assert "d1" not in server.documents
