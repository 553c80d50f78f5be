"""A step after its turn's Stop, against an ordinary one, in turns of 300 failed steps."""

import random
import time
from itertools import count

from tests.bench.measuring import p50, row, scratch_home

STEPS = 300
ROUNDS = 200
TRACEBACK = '  File "shop/cart.py", line 12, in total\n    return sum(prices)\n' * 20


def fail(chat, number):
    """Milliseconds at the socket: the shim's own start would hide a difference."""
    call = {"tool_name": "Bash", "tool_input": {"command": f"pytest -k case{number}"}}
    error = f"Exit code 1\n{TRACEBACK}KeyError: 'item{number}'"
    began = time.perf_counter()
    chat.send("PostToolUseFailure", **call, tool_use_id=f"call{number}", error=error)
    return (time.perf_counter() - began) * 1000


def main():
    numbers, rng = count(), random.Random(0)
    with scratch_home() as home:
        home.start()
        ordinary, late = home.chat(), home.chat()
        for chat in (ordinary, late):
            chat.prompt("Make the cart's tests pass")
            for _ in range(STEPS):
                fail(chat, next(numbers))
        late.answer("They still fail.")
        timings = {ordinary: [], late: []}
        for _ in range(ROUNDS):
            for chat in rng.sample(list(timings), 2):
                timings[chat].append(fail(chat, next(numbers)))
        assert home.status()["stored"] == {"turns": 2, "steps": 2 * (STEPS + ROUNDS)}
    after, before = p50(timings[late]), p50(timings[ordinary])
    detail = f"{after:.2f} ms, {before:.2f} ms"
    row("step after Stop p50, against an ordinary one", detail, after / before, "x", at_most=1.5)
