"""How long each view takes to draw in Chromium, on real stores of 2,000 and 20,000 turns."""

from contextlib import ExitStack
from urllib.parse import urlencode

from tests.bench import real_store
from tests.bench.measuring import p50, row, scratch_home
from tests.bench.recall import fetch_model
from tests.viewer.browser import Ui, chromium

ROUNDS = 5
MAX_RATIO = 2
PROMPTS = 40
TIME_A_PAGE = """address => new Promise(done => {
    const main = document.querySelector("main"), began = performance.now();
    new MutationObserver((_, observer) => {
        if (main.ariaBusy === "true") return;
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - began));
    }).observe(main, { attributeFilter: ["aria-busy"] });
    location.hash = address;
})"""


def live_in(home, root):
    """Fill the views that an import leaves empty. Return each view's parameters.

    The latest sessions are the same in every store, and so is what is chosen from them.
    """
    first = home.call("browse.sessions")
    longest = max(first["items"], key=lambda each: (each["turns"], each["session"]))
    busiest = max(first["items"], key=lambda each: each["first"]["work"]["steps"])
    file = max(home.call("browse.files")["items"], key=lambda each: each["turns"])
    for each in first["items"]:
        home.call("pin", id=each["first"]["id"], pinned=True)
    for session in real_store.later_sessions(PROMPTS, longest=2):
        chat = home.chat(cwd=root)
        chat.start()
        for turn in session["turns"]:
            chat.turn(turn["prompt"], turn["answer"])
        chat.end()
    return {
        "project": ("project", {}),
        "timeline": ("timeline", {}),
        "timeline, an older page": ("timeline", {"before": first["next"]}),
        "a session": ("session", {"session": longest["session"]}),
        "a turn": ("turn", {"id": busiest["first"]["id"]}),
        "search": ("search", {"query": "why did we change the time limit"}),
        "files": ("files", {}),
        "a file's history": ("file", {"path": file["path"]}),
        "injected": ("injections", {}),
        "marked": ("marked", {}),
        "health": ("health", {}),
    }


def compare(homes, views):
    with chromium() as browser:
        pages = [browser.new_page() for _ in homes]
        for home, page in zip(homes, pages, strict=True):
            page.goto(Ui(home).link)
            page.wait_for_selector("h1")
        taken = {name: [[] for _ in homes] for name in views[0]}
        for _ in range(ROUNDS):
            for name in reversed(taken):  # the project's page is open already
                # The sizes take turns, so that both meet the same noise.
                for page, known, timings in zip(pages, views, taken[name], strict=True):
                    view, params = known[name]
                    timings.append(page.evaluate(TIME_A_PAGE, f"#/{view}?{urlencode(params)}"))
                    assert not page.locator("main .empty").count(), page.inner_text("main")
    for name, timings in taken.items():
        small, large = map(p50, timings)
        row(name, f"median {small:.0f} ms, then {large:.0f}", large / small, "x", MAX_RATIO)


def main():
    if not (real_store.REAL.is_dir() and fetch_model()):
        print("The viewer: not measured without the model and ../shared/recall/real")
        return
    with ExitStack() as stack:
        homes, views = [], []
        for size in real_store.SIZES:
            home = stack.enter_context(scratch_home(**real_store.WITH_MODEL))
            root = real_store.build(home, size)
            home.start()
            home.wait_for_model()
            views.append(live_in(home, root))
            real_store.settle(home)
            homes.append(home)
        compare(homes, views)


if __name__ == "__main__":
    main()
