"""How long each page of the viewer takes to draw in Chromium, at 1,000 and at 100,000 turns."""

from contextlib import ExitStack, closing
from itertools import islice

from cognee_memd.domain.events import Step
from cognee_memd.store import curate, injections, schema, syncs, turns
from cognee_memd.store.injections import Injected, Injection
from tests.bench import large_store
from tests.bench.measuring import p50, row, scratch_home
from tests.store.deriving import derive_again
from tests.viewer.browser import Ui, chromium

SIZES = (1_000, 100_000)
ROUNDS = 9
MAX_RATIO = 2
EDIT = Step(tool="Edit", action="edit", input="src/app.py\n-a\n+b", files=["src/app.py"])
TIME_A_PAGE = """address => new Promise(done => {
    const main = document.querySelector("main"), began = performance.now();
    new MutationObserver((_, observer) => {
        if (main.ariaBusy === "true") return;
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - began));
    }).observe(main, { attributeFilter: ["aria-busy"] });
    location.hash = address;
})"""


def live_in(home):
    """Hand every turn three earlier ones, and pin one in 100. Return each view's address.

    One turn in 100 edits the same file, and more of the first 1,000, to fill that file's page.
    """
    with closing(schema.open_for_writing(home.state.database)) as db:
        db.execute("BEGIN")
        rows = db.execute("SELECT seq, session, time FROM turns").fetchall()
        for seq, session, time in islice(rows, 3, None):
            handed = [Injected(seq - n, f"t{seq - n - 1}", 1, "full", "match") for n in (1, 2, 3)]
            injections.record(db, Injection(0, session, seq, time, "prompt", 900, handed), [])
            if seq % (10 if seq <= SIZES[0] else 100) == 0:
                turns.add_step(db, session, seq, EDIT, time)
                derive_again(db, seq)
            if seq % 100 == 0:
                curate.pin(db, seq, True)
        for session, active in db.execute("SELECT seq, active FROM sessions").fetchall():
            syncs.queue(db, session, "final", active)
            syncs.finish(db, syncs.due(db), active)
        db.commit()
    return {
        "project": "project",
        "timeline": "timeline",
        "timeline, oldest page": f"timeline?before={rows[600]['time']}_0",
        "session": "session?session=s500",
        "episode": "turn?id=t500",
        "search (keywords)": "search?query=why did we change the time limit",
        "files": "files",
        "a file's history": "file?path=src/app.py",
        "injected": "injections",
        "marked": "marked",
        "health": "health",
    }


def compare(homes, addresses):
    with chromium() as browser:
        pages = [browser.new_page() for _ in homes]
        for home, page in zip(homes, pages, strict=True):
            home.start()
            page.goto(Ui(home).link)
            page.wait_for_selector("h1", timeout=0)
        for name in addresses[0]:
            taken = [[] for _ in homes]
            for round in range(ROUNDS):  # the sizes take turns, so that both meet the same noise
                for page, known, timings in zip(pages, addresses, taken, strict=True):
                    view, _, query = known[name].partition("?")
                    timings.append(page.evaluate(TIME_A_PAGE, f"#/{view}?{round}&{query}"))
                    assert not page.locator("main .empty").count(), page.inner_text("main")
            small, large = map(p50, taken)
            row(name, f"median {small:.0f} ms, then {large:.0f}", large / small, "x", MAX_RATIO)


def main():
    with ExitStack() as stack:
        homes = [stack.enter_context(scratch_home(COGNEE_EMBEDDINGS="false")) for _ in SIZES]
        for home, size in zip(homes, SIZES, strict=True):
            large_store.build(home, size, embedded=False)
        compare(homes, [live_in(home) for home in homes])


if __name__ == "__main__":
    main()
