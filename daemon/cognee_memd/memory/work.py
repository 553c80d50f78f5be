"""Finds the work to pick up. Each function is one trip to the store."""

import re
from collections import ChainMap
from sqlite3 import Connection

from cognee_memd.domain.events import Todos
from cognee_memd.episodes.derivation import outline_turn
from cognee_memd.episodes.work import Stage, Work, files_of, is_small, threads, work_of
from cognee_memd.hosts import HOSTS
from cognee_memd.memory.audience import Audience
from cognee_memd.store import episodes, marks, sessions, turns

CHATS = 8  # work that this many chats of some size have passed over was given up
CHATS_READ = 24  # small ones included
FIRST_TURNS, TURNS = 3, 40  # of each: those that set its goal, and the latest
OWN_TURNS = 4  # a chat as long as this has a subject of its own

# For an imported chat, whose host is not known.
ANY_HOSTS_TOOLS = dict(ChainMap(*(dict(host.todo_tools) for host in HOSTS.values())))

DELIVERS = re.compile(r"\bgh (?:pr (?:create|merge)|release create)\b")


def on_branch(db: Connection, audience: Audience, branch: str) -> list[Work]:
    """Other chats' work, the unfinished first, then the nearest and newest. No branch means any."""
    chats: list[list[Stage]] = []
    for seq in episodes.latest_chats(db, audience.dataset, audience.project.id, branch, CHATS_READ):
        if seq != audience.session and sum(not is_small(chat) for chat in chats) < CHATS:
            chats.append(stages_of(db, seq, audience, branch))
    chats = sorted(filter(None, chats), key=lambda chat: chat[-1].turn.time)
    found, asker = [], next(iter(sessions.select(db, "WHERE seq = ?", audience.session)), None)
    for thread in reversed(threads(chats)):
        ended = thread[-1].turn.time
        later = [[stage for stage in chat if stage.turn.time > ended] for chat in chats]
        each = work_of(thread, later)
        chat = sessions.get(db, thread[-1].turn.session_seq)
        same_process = asker is not None and share_a_process(asker, chat)
        # A process that holds one chat at a time has left that one, though its end may be late.
        is_open = chat.ended is None and not (same_process and chat.idle_limit is None)
        if is_open and each.cut_off:
            each.live, each.cut_off = True, False
        distance = not same_process, chat.root != audience.project.root, is_open
        marked = marks.of_episode(db, each.turn)
        each.pinned, each.correction = marked.pinned, marked.correction
        each.corrected_by_agent = marked.corrected_by_agent
        if marked.retired:
            continue
        # A command that failed in a chat that changed nothing is soon out of date.
        if files_of(thread) or each.todos or (each.failing and not any(map(files_of, later))):
            found.append(((not each.unfinished, *distance), each))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def share_a_process(one: sessions.Session, other: sessions.Session) -> bool:
    process = one.agent_pid, one.agent_created
    return one.agent_pid is not None and process == (other.agent_pid, other.agent_created)


def when_asked(db: Connection, audience: Audience, branch: str) -> list[Work]:
    """Failing this branch's work, another's, or the last chat. None once this chat has its own."""
    own = stages_of(db, audience.session, audience)
    if files_of(own) or len(own) > OWN_TURNS or any(stage.todos for stage in own):
        return []
    if found := on_branch(db, audience, branch) or on_branch(db, audience, ""):
        return found
    seqs = episodes.latest_chats(db, audience.dataset, audience.project.id, "", 2, busy=False)
    chats = (stages_of(db, seq, audience) for seq in seqs if seq != audience.session)
    return [work_of(chat) for chat in chats if chat][:1]


def stages_of(db: Connection, session: int, audience: Audience, branch: str = "") -> list[Stage]:
    latest = episodes.latest_turns(db, session, TURNS)[::-1]
    seqs = list(dict.fromkeys(episodes.first_turns(db, session, FIRST_TURNS) + latest))
    outlined = episodes.outlines_with(db, seqs).values()
    outlines = {seq: outline for by_turn in outlined for seq, outline in by_turn.items()}
    stages: list[Stage] = []
    todos: Todos = {}
    before = ""
    for turn in turns.load(db, seqs, with_steps=False):
        if turn.taken_back or turn.kind != "chat" or not audience.sees(turn):
            continue
        tools = HOSTS[turn.host].todo_tools if turn.host in HOSTS else ANY_HOSTS_TOOLS
        steps = turns.milestones(db, turn.seq, list(tools))
        listing = [step for step in steps if step.tool in tools]
        for step in listing:
            todos = tools[step.tool](todos, step)
        if turn.seq not in outlines and (source := turns.source(db, turn.seq)):
            outlines[turn.seq] = outline_turn(source)
        if turn.branch and (git := outlines[turn.seq].git):
            # A turn belongs to the branch that it made, or to the one that it deleted.
            turn.branch = git.branch or (before if before in git.deleted else turn.branch)
        before = turn.branch
        if branch and turn.branch not in ("", branch):
            if listing:  # the list has moved on to that branch
                stages = [stage._replace(todos=None) for stage in stages]
            continue
        listed = list(todos.values()) if listing else None
        delivered = any(step.action == "shell" and DELIVERS.search(step.input) for step in steps)
        withheld = turn.host in HOSTS and not HOSTS[turn.host].passes_on_answers
        stages.append(Stage(turn, outlines[turn.seq], listed, delivered, withheld))
    return stages
