"""How long each page of the viewer takes to draw in Chromium, at 1,000 and at 100,000 turns."""

from contextlib import ExitStack, closing
from itertools import islice

from cognee_memd.domain.events import Step
from cognee_memd.store import curate, injections, schema, syncs, turns
from cognee_memd.store.injections import Injected, Injection
from tests.bench import large_store
from tests.bench.measuring import p50, scratch_home
from tests.store.deriving import derive_again
from tests.viewer.browser import Ui, chromium

SIZES = (1_000, 100_000)
ROUNDS = 9
EDIT = Step(tool="Edit", action="edit", input="src/app.py\n-a\n+b", files=["src/app.py"])
TIME_A_PAGE = """address => new Promise(done => {
    const main = document.querySelector("main"), began = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - began));
    }).observe(main, { childList: true });
    location.hash = address;
})"""


def fill(home, count):
    """Every turn was handed three earlier ones. One in ten edits a file, one in 100 is pinned."""
    large_store.build(home, count, embedded=False)
    with closing(schema.open_for_writing(home.state.database)) as db:
        db.execute("BEGIN")
        rows = db.execute("SELECT seq, session, time FROM turns").fetchall()
        for seq, session, time in islice(rows, 3, None):
            handed = [Injected(seq - n, f"t{seq - n - 1}", 1, "full", "match") for n in (1, 2, 3)]
            injections.record(db, Injection(0, session, seq, time, "prompt", 900, handed), [])
            if seq % 10 == 0:
                turns.add_step(db, session, seq, EDIT, time)
                derive_again(db, seq)
            if seq % 100 == 0:
                curate.pin(db, seq, True)
        for session, active in db.execute("SELECT seq, active FROM sessions").fetchall():
            syncs.queue(db, session, "final", active)
            syncs.finish(db, syncs.due(db), active)
        db.commit()
    return {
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


def main():
    with ExitStack() as stack:
        homes = [stack.enter_context(scratch_home()) for _ in SIZES]
        addresses = [fill(home, size) for home, size in zip(homes, SIZES, strict=True)]
        browser = stack.enter_context(chromium())
        pages = [browser.new_page() for _ in SIZES]
        for home, page in zip(homes, pages, strict=True):
            home.start()
            page.goto(Ui(home).link)
            page.wait_for_selector("main .card")
        print(f"{'median ms':<24}{SIZES[0]:>10,}{SIZES[1]:>10,}     ratio")
        for name in addresses[0]:
            taken = [[] for _ in SIZES]
            for round in range(ROUNDS):  # the sizes take turns, so that both meet the same noise
                for page, known, timings in zip(pages, addresses, taken, strict=True):
                    view, _, query = known[name].partition("?")
                    timings.append(page.evaluate(TIME_A_PAGE, f"#/{view}?{round}&{query}"))
                    assert not page.locator("main .empty").count(), page.inner_text("main")
            small, large = map(p50, taken)
            print(f"{name:<24}{small:>10.0f}{large:>10.0f}{large / small:>10.1f}")


if __name__ == "__main__":
    main()
