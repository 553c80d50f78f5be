"""Finds the work to pick up. Each function is one trip to the store."""

import re
from collections import ChainMap
from sqlite3 import Connection

from cognee_memd.domain.todos import Todos
from cognee_memd.episodes.work import Stage, Work, files_of, threads, work_of
from cognee_memd.hosts import HOSTS
from cognee_memd.recall import loading
from cognee_memd.recall.selection import Reader
from cognee_memd.store import episodes, turns, work

CHATS = 8  # work that this many busy chats have passed over was given up
TURNS = 40  # of each

# For an imported chat, whose host is not known.
ANY_HOSTS_TOOLS = dict(ChainMap(*(dict(host.todo_tools) for host in HOSTS.values())))

NEW_BRANCH = re.compile(r"\bgit (?:checkout -b|switch -c) ([^\s;&]+)")
COMMITS = re.compile(r"\bgit (?:-C \S+ )?commit\b")
DELIVERS = re.compile(r"\bgh (?:pr (?:create|merge)|release create)\b")


def on_branch(db: Connection, reader: Reader, branch: str) -> list[Work]:
    """Other chats' work, the unfinished first and then the newest. No branch means any."""
    seqs = work.latest_chats(db, reader.dataset, reader.project, branch, CHATS)
    chats = [stages_of(db, seq, reader.server, branch) for seq in seqs if seq != reader.session]
    chats = sorted(filter(None, chats), key=lambda chat: chat[-1].turn.time)
    found = []
    for thread in reversed(threads(chats)):
        ended = thread[-1].turn.time
        later = [stage for chat in chats for stage in chat if stage.turn.time > ended]
        each = work_of(thread, later)
        # A command that failed in a chat that changed nothing is soon out of date.
        if files_of(thread) or each.todos or (each.failing and not files_of(later)):
            found.append(each)
    return sorted(found, key=lambda each: not each.unfinished)


def when_asked(db: Connection, reader: Reader, branch: str) -> list[Work]:
    """Failing this branch's work, another's, or the last chat. None once this chat has its own."""
    if files_of(stages_of(db, reader.session, reader.server)):
        return []
    if found := on_branch(db, reader, branch) or on_branch(db, reader, ""):
        return found
    seqs = work.latest_chats(db, reader.dataset, reader.project, "", 2, busy=False)
    chats = (stages_of(db, seq, reader.server) for seq in seqs if seq != reader.session)
    return [work_of(chat) for chat in chats if chat][:1]


def stages_of(db: Connection, session: int, server: str, branch: str = "") -> list[Stage]:
    seqs = episodes.latest_turns(db, session, TURNS)[::-1]
    outlined = episodes.outlines_with(db, seqs).values()
    outlines = {seq: outline for by_turn in outlined for seq, outline in by_turn.items()}
    stages: list[Stage] = []
    todos: Todos = {}
    for turn in turns.load(db, seqs, with_steps=False):
        if turn.taken_back or turn.kind != "chat" or not turn.is_visible_from(server):
            continue
        tools = HOSTS[turn.host].todo_tools if turn.host in HOSTS else ANY_HOSTS_TOOLS
        steps = work.milestones(db, turn.seq, list(tools))
        listing = [step for step in steps if step.tool in tools]
        for step in listing:
            todos = tools[step.tool](todos, step)
        ran = "\n".join(step.input for step in steps if step.action == "shell")
        turn.branch = [turn.branch, *NEW_BRANCH.findall(ran)][-1] if turn.branch else ""
        if branch and turn.branch not in ("", branch):
            if listing:  # the list has moved on to that branch
                stages = [stage._replace(todos=None) for stage in stages]
            continue
        if turn.seq not in outlines and (episode := loading.under_way(db, turn.seq)):
            outlines[turn.seq] = episode.outlines[0]
        listed = list(todos.values()) if listing else None
        shipped = bool(COMMITS.search(ran)), bool(DELIVERS.search(ran))
        stages.append(Stage(turn, outlines[turn.seq], listed, *shipped))
    return stages
