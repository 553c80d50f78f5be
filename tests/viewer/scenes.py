"""A few coding sessions, played through the real hooks."""

import json
from functools import partial

from tests.harness import QUESTION

TRIGGER = "Checkout keeps timing out under load. Find out why and fix it."
CAUSE = "a third attempt overloaded the payment gateway"
CHECK = "pytest tests/test_checkout.py"
RULE = "Never push straight to main."
SUGGESTIONS = ["Always run the migrations before the tests.", "Never rotate the keys."]
DROPPED_FOR = "The office proxy chokes on it, so bin it."
GOAL = "Move invoice rounding into the billing service"
OBJECTION = "No, that's wrong, we dropped that."


def checkout(home):
    source = home.project() / "src"
    source.mkdir(exist_ok=True)
    (source / "checkout.py").write_text("RETRIES = 2\n")
    (source / "gateway.py").write_text("TIMEOUT = 30\n")
    chat = home.chat("checkout")
    chat.start()
    chat.prompt(TRIGGER)
    chat.bash(CHECK, "FAILED test_peak_load - TimeoutError: no reply in 10 s", ok=False)
    chat.edit("src/gateway.py", "TIMEOUT = 10", "TIMEOUT = 30")
    chat.bash(CHECK, "FAILED test_peak_load - GatewayError: 503 on attempt 3", ok=False)
    chat.answer("A longer timeout did not help: the gateway now answers 503 on the third attempt.")
    chat.prompt(f"Then use two checkout retries, because {CAUSE}.")
    chat.edit("src/checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.bash(CHECK, "14 passed in 2.31s")
    chat.answer("The retry limit is now two, and the checkout tests pass.")
    chat.end()


def carts(home):
    chat = home.chat("carts")
    chat.prompt("Let's store carts in Redis, because they have to survive a deploy.")
    chat.edit("src/cart.py", "carts = {}", "carts = Redis(db=1)")
    chat.bash("pytest tests/test_cart.py", "6 passed in 0.42s")
    chat.answer("Carts are now stored in Redis, with a 30-day expiry.")
    chat.end()
    chat = home.chat("carts-again")
    chat.start()
    chat.prompt("Switch carts from Redis to SQLite, because eviction was dropping full carts.")
    chat.edit("src/cart.py", "carts = Redis(db=1)", "carts = Table('carts')")
    chat.edit("migrations/004_carts.sql", "", "CREATE TABLE carts (id TEXT, items TEXT)")
    chat.bash("pytest tests/test_cart.py", "6 passed in 0.38s")
    chat.answer("Carts now live in SQLite, and the Redis client is gone.")
    chat.end()


def reports(home):
    chat = home.chat("reports", cwd=home.project("reports"))
    chat.start()
    chat.prompt("The nightly export runs out of memory on large accounts.")
    chat.bash("npm run export", "FATAL ERROR: JavaScript heap out of memory", ok=False)
    chat.edit("src/export.ts", "await db.all(query)", "db.stream(query)")
    chat.bash("npm run export", "exported 2,140,882 rows")
    chat.answer("I stream the rows now, because loading them all at once filled the heap.")
    chat.turn("Add a progress line to the log.", "It now logs every 100,000 rows.")
    chat.end()


def question(home):
    chat = home.chat("question", agent=home.agent())
    chat.start()
    chat.turn(QUESTION, "Three attempts made the gateway answer 503, so the limit went to two.")
    return chat


def week(home):
    for scene in (carts, reports, checkout, question):
        scene(home)


def rules(home):
    chat = home.chat("rules")
    chat.turn(RULE, "Understood.")
    chat.end()
    home.call("remember", text="Money is integer cents.", rule=True, cwd=str(home.project()))


def paste(home):
    chat = home.chat("paste")
    chat.turn("\n".join(["I got this from the vendor:", *SUGGESTIONS]), "I have read it.")
    chat.end()


def unfinished(home):
    chat = home.chat("unfinished")
    chat.prompt(GOAL)
    chat.edit("src/billing.py", "round(total)", "to_cents(total)")
    todos = {"Extract the helper": "completed", "Round the credit notes": "pending"}
    chat.tool("TodoWrite", {"todos": [{"content": t, "status": s} for t, s in todos.items()]}, {})
    chat.bash("pytest tests/test_billing.py", "AssertionError: 10.01 != 10.00", ok=False)
    chat.answer("I moved the rounding into one helper. Next, I'll handle the half cents.")
    chat.end()


def objection(home):
    """It follows `checkout`, whose decision it disputes."""
    chat = home.chat("objection")
    credit = f"`Cognee: the retry limit [{ids(home, 'checkout')[1]}]`"
    chat.turn(QUESTION, f"It is two because {CAUSE}.\n\n{credit}")
    chat.turn(OBJECTION, "Sorry about that.")
    chat.end()


def taught(home, said, *lessons, cwd=None, answer="Done."):
    """A chat of one turn, and the lessons that a reader draws from it. Return their ids."""
    chat = home.chat(cwd=cwd)
    chat.turn(said, answer)
    chat.end()
    (turn,) = ids(home, chat.name)
    reply = []
    for lesson in lessons:
        words = lesson.get("words", [said])
        speakers = {text: "user" if text in said else "agent" for text in words}
        quotes = [{"turn": turn, "speaker": who, "text": text} for text, who in speakers.items()]
        reply.append({"kind": "decision", "quotes": quotes} | lesson)
    home.call("learn.submit", reply=json.dumps(reply), cwd=str(chat.cwd))
    known = {e["statement"]: e["id"] for e in home.call("lessons", all=True, cwd=str(chat.cwd))}
    return [known[lesson["statement"]] for lesson in lessons]


def lessons(home, cwd=None):
    """What a reader would write down in a few weeks."""
    teach = partial(taught, home, cwd=cwd)
    ticket = {
        "kind": "rule",
        "statement": "Begin each commit message with the ticket number.",
        "reason": "The release script rejects any other message.",
        "weight": 3,
    }
    said = "the commit message needs the ticket number in front, the release script rejects it"
    (id,) = teach(said, ticket)
    teach("ticket number first in the commit message, again", ticket | {"confirms": id})
    teach(
        "How do I run the tests here?",
        {
            "kind": "procedure",
            "statement": "Start the database with `make db` before running the tests.",
            "reason": "The cart tests use a real Postgres.",
            "weight": 3,
            "words": ["Run `make db` first: the cart tests use a real Postgres."],
        },
        answer="Run `make db` first: the cart tests use a real Postgres.",
    )
    mail = {"statement": "Receipts are sent during checkout.", "reason": "It needs no worker."}
    (id,) = teach("just send receipts during checkout, no worker needed", mail)
    queue = {
        "statement": "Receipts are sent from a queue, after checkout.",
        "reason": "A slow mail server made checkout time out.",
        "when": ["receipt email", "checkout is slow"],
        "replaces": id,
    }
    teach("the slow mail server times checkout out, so receipts go on a queue now", queue)
    pitfall = {
        "kind": "pitfall",
        "statement": "The test gateway resets at midnight UTC, and forgets saved cards.",
        "reason": "A nightly run failed with unknown card errors.",
    }
    teach("nightly run had unknown card errors, the gateway resets at midnight UTC", pitfall)


def ids(home, session):
    return home.call("session.turns", session=session)


def history(home, sessions, turns=1, *options):
    """Import sessions that all have the same time, which is the hard case for paging."""
    file = home.path / "sessions.jsonl"
    with file.open("w") as lines:
        for number in range(sessions):
            made = [
                {
                    "id": f"{number}/{n}",
                    "prompt": f"Task {number}.{n}",
                    "answer": "Done.",
                    "tools": [],
                }
                for n in range(turns)
            ]
            session = {"session": f"s{number}", "time": "2026-01-05T10:00:00Z", "project": "shop"}
            print(json.dumps(session | {"turns": made}), file=lines)
    home.cli("import", file, *options)
