"""A worker of base/workers.py: runs each pickled call on stdin, and writes its result to stdout.

python -m cognee_memd.base.worker NICENESS
"""

import os
import pickle
import sys
import traceback

SIZE_BYTES = 8  # before each reply


def main() -> None:
    os.nice(int(sys.argv[1]))
    with open(0, "rb") as calls, open(os.dup(1), "wb") as replies:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for output in (1, 2):  # what a library prints must not get among the replies
            os.dup2(nowhere, output)
        while calls.peek(1):
            try:
                function, arguments = pickle.load(calls)
                reply = pickle.dumps((function(*arguments), ""))
            except Exception:
                reply = pickle.dumps((None, traceback.format_exc()))
            replies.write(len(reply).to_bytes(SIZE_BYTES) + reply)
            replies.flush()


if __name__ == "__main__":
    main()
