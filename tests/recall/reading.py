"""One turn, read with no store."""

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes import outlines
from cognee_memd.episodes.derivation import passages_of


def turn_of(prompt, answer="", *steps):
    marks = {"pinned": False, "replaced": False, "correction": ""}
    chat = {"session_seq": 1, "session": "s", "server": "", "host": "claude-code"}
    place = {"project": "/shop", "project_name": "shop", "root": "/shop", "branch": "main"}
    said = {"prompt": prompt, "answer": answer, "steps": list(steps)}
    return Turn(seq=1, id="t", dataset="d", time=0, **marks, **chat, **place, **said)


def passages(prompt, answer=""):
    return passages_of(turn_of(prompt, answer))[0]


def outline_of(prompt, answer="", *steps):
    return outlines.outline_of(turn_of(prompt, answer, *steps), passages(prompt, answer))
