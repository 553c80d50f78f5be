"""The first twenty steps after a long turn's Stop, against the twenty before it."""

import time
from statistics import mean

from tests.bench.measuring import TEST_RUN, p50, row, scratch_home

STEPS, TIMED, TURNS = 300, 20, 3
TRACEBACK = '  File "shop/cart.py", line 12, in total\n    return sum(prices)\n' * 20


def failed(number):
    call = {"tool_name": "Bash", "tool_input": {"command": f"pytest -k case{number}"}}
    error = f"Exit code 1\n{TRACEBACK}KeyError: 'item{number}'"
    return "PostToolUseFailure", call | {"tool_use_id": f"call{number}", "error": error}


def passed(number):
    return "PostToolUse", TEST_RUN | {"tool_use_id": f"call{number}"}


def milliseconds(deliver, step, first):
    for event, fields in map(step, range(first, first + TIMED)):
        began = time.perf_counter()
        deliver(event, **fields)
        yield (time.perf_counter() - began) * 1000


def around_stop(home, door, step):
    ordinary, late = [], []
    for turn in range(TURNS):
        chat = home.chat(cwd=home.project(f"shop-{door}-{step.__name__}-{turn}"))
        chat.prompt("Make the cart's tests pass")
        for event, fields in map(failed, range(STEPS)):
            chat.send(event, **fields)
        deliver = getattr(chat, door)
        ordinary += milliseconds(deliver, step, STEPS)
        deliver("Stop", last_assistant_message="They still fail.")
        late += milliseconds(deliver, step, STEPS + TIMED)
    return ordinary, late


def main():
    with scratch_home() as home:
        home.start()
        # At the socket, the shim's own start hides no difference.
        for door, name in ("fire", "hook"), ("send", "socket"):
            for step in failed, passed:
                ordinary, late = around_stop(home, door, step)
                for figure, of, target in ("p50", p50, 1.3), ("mean", mean, None):
                    measure = f"{step.__name__} step after Stop, {name} {figure}"
                    detail = f"{of(late):.2f} ms, before {of(ordinary):.2f} ms"
                    row(measure, detail, of(late) / of(ordinary), "x", at_most=target)
        assert home.status()["stored"]["steps"] == 4 * TURNS * (STEPS + 2 * TIMED)
