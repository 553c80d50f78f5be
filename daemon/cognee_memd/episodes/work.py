"""What a run of chats has left open: its goal, todos, failing commands and next step."""

import re
from collections.abc import Sequence

from msgspec import Struct

from cognee_memd.base.display import iso_time
from cognee_memd.domain.events import Todo
from cognee_memd.episodes.loose_ends import Failure, Stage, next_step, open_todos, still_failing
from cognee_memd.language import typed, wording
from cognee_memd.language.prose import gist, opening
from cognee_memd.language.requests import split
from cognee_memd.language.terms import terms

GOAL_CHARS, OUTCOME_CHARS = 300, 200
RESUME_BAR = -0.5  # log-odds; docs/brief.md has what it costs
STRANGE_WORD = 1.0
GOAL_TERMS = 3
LAPSE_CHATS = 3  # of real work, that outdate a next step or an unanswered prompt

HEADING = re.compile(r"(?:[^\n]{0,80}:\s*)?#+ +(.+)")
ABOUT = re.compile(r"(?i)\b(?:on|with|for|in|about) (?:the|our|my) ([\w -]{1,60})")
ASIDE = re.compile(r"(?i)\W*(?:yes|yup|yep|yeah|also)\b")
REQUESTS = re.compile(r"(?i)\b(?:(?:can|could|would|will) (?:you|we)|please|let'?s)\b")


class Work(Struct, kw_only=True):
    """Every text in it is quoted. docs/brief.md promises these fields."""

    id: str  # of the turn that set the goal
    turn: int  # the store's number for it
    last: str  # the id of the latest turn
    session: str
    time: str
    branch: str
    unfinished: bool
    cut_off: bool  # the chat ended in mid-turn
    goal: str
    opening: str  # the chat's first request, if the goal came later
    request: str  # the latest prompt, if it got no answer
    todos: list[Todo]  # the open ones
    done: int  # how many others were ticked off
    failing: list[Failure]
    next: str
    outcome: str
    files: list[str]
    pinned: bool = False  # these three are the marks on the episode of the goal
    correction: str = ""
    corrected_by_agent: bool = False


def threads(chats: Sequence[list[Stage]]) -> list[list[Stage]]:
    """Oldest first, as `chats` is. A chat that takes up unfinished work joins it."""
    found: list[list[Stage]] = []
    for chat in chats:
        for at in reversed(range(len(found))):
            if takes_up(chat, found[at], at == len(found) - 1) and work_of(found[at]).unfinished:
                found.append(found.pop(at) + chat)
                break
        else:
            found.append(chat)
    return found


def takes_up(chat: list[Stage], earlier: list[Stage], adjacent: bool) -> bool:
    mine, theirs = files_of(chat), files_of(earlier)
    if not mine:
        return False
    goes_on = resumes(chat[0].turn.prompt) or chat[0].outline.stance == "reply"
    return 2 * len(set(mine) & set(theirs)) >= len(mine) or (adjacent and goes_on)


def is_small(chat: Sequence[Stage]) -> bool:
    """A tweak or a quick question, which outdates nothing."""
    return len(chat) <= 2 and len(files_of(chat)) <= 1


def files_of(stages: Sequence[Stage]) -> list[str]:
    return list(dict.fromkeys(path for stage in reversed(stages) for path in stage.outline.files))


def work_of(stages: Sequence[Stage], later: Sequence[list[Stage]] = ()) -> Work:
    """`later` is what other chats have done since: a command may have passed there."""
    last = stages[-1].turn
    listed, todos, done = open_todos(stages)
    failed, failing = still_failing(stages, [stage for chat in later for stage in chat])
    worked = [at for at, stage in enumerate(stages) if stage.outline.files or stage.todos]
    latest = worked[-1] if worked else len(stages) - 1
    began = goal_of(stages, min(listed if todos else latest, failed if failing else latest))
    first = next((at for at in range(began) if stands_alone(stages[at], True)), began)
    closing = stages[latest:]
    closed = any(stage.closes for stage in closing)
    steps = (next_step(stage.turn.answer) for stage in reversed(closing[-2:]))
    step = "" if closed else next(filter(None, steps), "")
    unanswered = not (last.answer or stages[-1].answer_withheld)
    # A chat that is closed in mid-turn has no answer, though it may have said its last word.
    cut_off = unanswered and latest == len(stages) - 1 and bool(worked)
    cut_off &= not (stages[-1].committed or closed or (done and not todos))
    if sum(not is_small(chat) for chat in later) >= LAPSE_CHATS:
        step, cut_off = "", False
    is_waiting = unanswered and began < len(stages) - 1
    return Work(
        id=stages[began].turn.id,
        turn=stages[began].turn.seq,
        last=last.id,
        session=last.session,
        time=iso_time(last.time),
        branch=last.branch,
        unfinished=bool(todos or failing or cut_off or (step and worked)),
        cut_off=cut_off,
        goal=asked(stages[began].turn.prompt),
        opening=asked(stages[first].turn.prompt) if first < began else "",
        request=asked(last.prompt) if is_waiting and not resumes(last.prompt) else "",
        todos=todos,
        done=done if todos else 0,
        failing=failing,
        next=step,
        outcome=gist(last.answer if closed else stages[latest].turn.answer, OUTCOME_CHARS),
        files=[path for path in files_of(stages[began:]) if not path.startswith("/")],
    )


def goal_of(stages: Sequence[Stage], at: int) -> int:
    """The nearest prompt, at or before this turn, that can be understood alone."""
    nearest = (n for n in range(at, -1, -1) if stands_alone(stages[n], n == 0))
    return next(nearest, next((n for n, stage in enumerate(stages) if stage.turn.prompt), 0))


def stands_alone(stage: Stage, may_ask: bool) -> bool:
    text, outline = asked(stage.turn.prompt), stage.outline
    if not may_ask:
        only_asks = "?" in text and not (outline.files and REQUESTS.search(text))
        lines = typed.read(stage.turn.prompt.lstrip("# \n"))
        is_paste = not next((line.is_prose for line in lines), False)
        if outline.stance or outline.asks or only_asks or is_paste or ASIDE.match(text):
            return False
    steers = wording.odds("routine", text) > 0 or resumes(text)
    return not steers and len(set(terms(text))) >= GOAL_TERMS


def resumes(prompt: str) -> bool:
    """A word that the examples lack makes it another question, unless it names the work."""
    if (odds := wording.odds("resume", prompt)) <= RESUME_BAR:
        return False
    known, cues = wording.weights("resume"), wording.cues(ABOUT.sub("", prompt))
    strange = sum(cue.isalpha() and cue not in known for cue in cues if terms(cue))
    return odds - STRANGE_WORD * strange > RESUME_BAR


def asked(prompt: str) -> str:
    """A pasted plan is known by its title."""
    if titled := HEADING.match(prompt.strip()):
        return titled[1][:GOAL_CHARS]
    return opening(prompt, GOAL_CHARS) or opening(split(prompt)[0], GOAL_CHARS)
