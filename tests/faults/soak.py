"""The crash test: many clients fire real hooks while the daemon is killed at random.

A reader writes a lesson from each chat meanwhile, and every other kill comes during its call.
`make soak` runs it in full; test_crashes.py runs a short form.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from cognee_memd.base.errors import UserError
from tests.harness import Home, wait_for
from tests.reader.endpoint import Endpoint

EVENTS_PER_SESSION = (5, 120)
STEPS_PER_TURN = (0, 12)
SLOW_SHARE, LARGE_SHARE = 0.01, 0.01  # of the steps
SLOW_BYTES, LARGE_BYTES = 210_000, (100_000, 10_000_000)
OPENING = "Build {} apart, since the shared cache breaks it"
OPENED = re.compile(OPENING.format(r"(client\d+-\d+)"))
KINDS = ("decision", "procedure", "dead_end")
REPLY_SECONDS, CALL_WAIT_SECONDS = 0.02, 2.0


class Model:
    """It words a chat's lesson anew each time, so that no merging can hide a second copy."""

    def __init__(self):
        self.readings = Counter()
        self.new_chat = threading.Event()

    def reply(self, text):
        lessons = []
        for opening in OPENED.finditer(text):
            chat, turn = opening[1], re.findall(r"\b[0-9a-f]{12}\b", text[: opening.start()])[-1]
            earlier = self.readings[chat]
            self.readings[chat] += 1
            if not earlier:  # a chat whose every reading is cut short is left for `learn`
                self.new_chat.set()
            statement = f"{chat} is built apart from the shared cache, in wording {earlier}."
            quotes = [{"turn": turn, "speaker": "user", "text": opening[0]}]
            kind = KINDS[earlier % len(KINDS)]
            lessons.append({"id": chat, "kind": kind, "statement": statement, "quotes": quotes})
        time.sleep(REPLY_SECONDS)
        return json.dumps({"lessons": lessons})

    def wait_for_a_call(self, rng):
        """Until some moment between a request and the commit of its reply."""
        self.new_chat.clear()
        self.new_chat.wait(CALL_WAIT_SECONDS)
        time.sleep(rng.uniform(0, 3 * REPLY_SECONDS))


def fire_slowly(chat, command):
    """The rest of the payload comes only once the hook has given up and gone."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    payload = json.dumps(chat.payload("PostToolUse", **call, tool_response=output_of(SLOW_BYTES)))
    env = chat.home.env | chat.env
    with subprocess.Popen(chat.home.hook_command(), stdin=subprocess.PIPE, env=env) as hook:
        hook.stdin.write(payload[:65_536].encode())
        hook.stdin.flush()
        assert hook.wait() == 0
        hook.stdin.write(payload[65_536:].encode())


def output_of(size):
    return "compiling\n" * (size // 11)


def some_step(chat, rng):
    chance = rng.random()
    if chance < SLOW_SHARE:
        return partial(fire_slowly, chat)
    if chance < SLOW_SHARE + LARGE_SHARE:
        return partial(chat.bash, output=output_of(rng.randint(*LARGE_BYTES)))
    return chat.bash


def run_client(home, number, events, seed, fired):
    """Return each session's texts, in the order that their hooks returned."""
    rng, sessions = random.Random(f"{seed}/{number}"), {}
    while events > 0:
        # Padded, since lessons on client1-12 and client11-2 would be merged as the same words.
        chat = home.chat(f"client{number:03}-{len(sessions)}", agent=home.agent())
        sent = sessions[chat.name] = []
        length = min(events, rng.randint(*EVENTS_PER_SESSION))
        while len(sent) < length:
            steps = [some_step(chat, rng) for _ in range(rng.randint(*STEPS_PER_TURN))]
            for fire in [chat.prompt, *steps, chat.answer]:
                text = f"make {chat.name}-{len(sent)}" if sent else OPENING.format(chat.name)
                fire(text)
                sent.append(text)
                fired.append(None)
        events -= len(sent)
        if rng.random() < 0.5:
            chat.end()
        chat.agent.kill()
        chat.agent.wait()
    return sessions


def stored_texts(home):
    sessions, steps = {}, {}
    for turn, text in home.query("SELECT turn, input FROM steps ORDER BY time, seq"):
        steps.setdefault(turn, []).append(text)
    for name, turn, prompt, answer in home.query(
        "SELECT name, t.seq, prompt, answer FROM turns AS t JOIN sessions AS s ON s.seq = session"
        " ORDER BY time, t.seq"
    ):
        sessions.setdefault(name, []).extend([prompt, *steps.get(turn, []), answer])
    return sessions


def kill_daemon(home, wait):
    with suppress(UserError, ProcessLookupError):
        pid = home.status()["pid"]
        if wait:
            wait()
        os.kill(pid, signal.SIGKILL)
        return True
    return False


def is_quiet(home):
    with suppress(UserError):
        status = home.status()
        busy = status["pending"] or status["sessions"] or status["sync_queue"]
        return not (busy or status["reader"]["queued"] or home.relays())
    return False


def check_lessons(home, chats):
    """Every version of every lesson is counted."""
    written = [json.loads(body)["statement"] for (body,) in home.query("SELECT body FROM lessons")]
    counts = Counter(statement.split()[0] for statement in written)
    wrong = {chat: counts[chat] for chat in counts.keys() | chats if counts[chat] != 1}
    assert not wrong, f"lessons of each chat: {wrong}\n{home.log()[-2000:]}"
    read = "SELECT turn FROM readings WHERE until IS NULL"
    assert not home.query(f"SELECT id FROM turns WHERE seq NOT IN ({read})")


def soak(home, clients, events, kills, seed):
    """Return the numbers of events, chats, kills, and readings that a kill cut short."""
    with Endpoint() as endpoint:
        model = Model()
        endpoint.reply = model.reply
        home.write_settings(f"COGNEE_READER={endpoint.url}\nCOGNEE_READER_DAILY_CALLS={events}")
        fired, chats, killed = fire_and_kill(home, model, clients, events, kills, seed)
    check_lessons(home, chats)
    return fired, len(chats), killed, model.readings.total() - len(chats)


def fire_and_kill(home, model, clients, events, kills, seed):
    home.project()
    home.cli("sync")  # starts the daemon; after that, only the hooks do
    fired, killed, rng = [], 0, random.Random(seed)
    with ThreadPoolExecutor(clients) as pool:
        running = [
            pool.submit(run_client, home, number, -(-events // clients), seed, fired)
            for number in range(clients)
        ]
        await_call = partial(model.wait_for_a_call, rng)
        for moment in sorted(rng.sample(range(int(events * 0.9)), kills)):
            while not all(client.done() for client in running):
                if len(fired) >= moment and kill_daemon(home, killed % 2 and await_call):
                    killed += 1
                    break
                time.sleep(0.01)
        sent = {name: texts for client in running for name, texts in client.result().items()}
    home.cli("search", "anything")
    wait_for(lambda: is_quiet(home), 300, every=0.5)

    stored = stored_texts(home)
    wrong = {
        name: set(sent.get(name, [])) ^ set(stored.get(name, [])) or "order or number"
        for name in sent.keys() | stored.keys()
        if sent.get(name) != stored.get(name)
    }
    assert not wrong, f"{wrong}\n{home.log()[-2000:]}"
    assert home.query("PRAGMA integrity_check") == [("ok",)]
    finals = home.query(
        "SELECT count(*) FROM syncs WHERE trigger = 'final' AND finished NOT NULL GROUP BY session"
    )
    assert finals == [(1,)] * len(sent)
    return len(fired), set(sent), killed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clients": 32, "events": 100_000, "kills": 100, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
        events, sessions, kills, cut = soak(home, **vars(options))
    print(
        f"{events:,} events from {options.clients} clients, {kills} kills, {sessions:,} exits,"
        f" {time.monotonic() - began:.0f} s: each event stored once and in order,"
        " integrity_check ok, one final sync for each exit,"
        f" and one lesson from each chat, though {cut} readings were cut short",
        flush=True,
    )


if __name__ == "__main__":
    main()
