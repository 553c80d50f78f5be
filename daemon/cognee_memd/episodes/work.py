"""What a run of chats has left open: its goal, todos, failing commands and next step."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from cognee_memd.actions.git import ALL, GitActs
from cognee_memd.base.display import iso_time
from cognee_memd.domain.events import Todo
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.outlines import Outline
from cognee_memd.episodes.tracing import trace
from cognee_memd.language import prose, typed, wording
from cognee_memd.language.prose import fitting, gist, opening
from cognee_memd.language.requests import split
from cognee_memd.language.terms import terms

NEXT_CHARS = 320
# Agents seldom tidy up. What this many later turns of editing have passed over is not open.
FAILURE_TURNS, TODO_TURNS = 2, 1
DONE_SHARE = 0.6  # of a todo's terms, in one sentence of a later answer
MAX_FAILURES = 3

CHECK = re.compile(
    r"(?<![\w/.-])(?:\w*test|tests|test:\S+|build|lint|(?:type)?check|verify|make|tsc|mypy|ruff"
    r"|jest|rspec|tox|clippy|vet)(?![\w/.-])"
)
LOOKS_ELSEWHERE = re.compile(
    r"(?:cd \S+ *&& *)?(?:git|gh|curl|sleep|kill|rm|mcp__\S+|[A-Z][a-z]\w+) "
)
LEFT_TO_DO = re.compile(
    r"(?i)^\W*(?:next(?: steps?| up)?|(?:what(?:'s| is) )?(?:still )?(?:left|remaining|remains)"
    r"(?: work| steps| tasks| items| to do| for [^:]{1,40})?|still to do|to-?dos?)[*_ ]*[:,—]"
    r"|\b(?:the next step (?:is|will be|would be)|next,? (?:I|we)(?:'ll| will| need| should)"
    r"|still (?:needs? to|have to|has to|to be)|(?:is|are) (?:still )?left to"
    r"|(?:have|has|is|are)(?:n't| not) (?:\w+ ){1,5}yet|not yet (?:done|implemented|written|\w+ed))"
    r"|^next (?:is|comes)\b"
)
LATER = (
    r"(?:tomorrow|later(?! (?:version|release)s?\b)|(?:another|some other) (?:day|time)"
    r"|next (?:time|week|session|sprint)|in the morning|(?:mon|tues|wednes|thurs|fri)day)\b"
)
# A later time alone may be a deadline, so something must be said to be for then, or be done then.
PUT_OFF = re.compile(
    r"(?i)(?:(?:\b(?:is|are|thats|its)|['’]s) (?:a \w+ )?for"
    r"|\b(?:leav|sav|park|postpon|defer|wait)\w* (?:\S+ ){0,6}?(?:for|until|till))"
    rf" {LATER}"
    r"|\b(?:(?:I|we)(?:['’]ll| will| can)|let['’]?s) (?!be\b|need\b)(?:[^\s,;]+ ){1,8}?"
    rf"(?<!for )(?<!by )(?<!before ){LATER}"
)
STILL_WANTED = re.compile(r"(?i)\bstill needs?\b")
URL = re.compile(r"\w+://\S+")
VERDICT = re.compile(
    r"(?i)\b(?:(?P<fails>still (?:\w+ )?(?:fail|red|brok)|fails\b|(?:is|are) failing|WIP\b"
    r"|(?:not|n't) (?:yet )?(?:pass|re-?run))|pass(?:es|ed|ing)?\b|green\b|pre-?existing|unrelated)"
)
ALL_CLEAR = re.compile(
    r"(?i)\b(?:all|everything)(?: \w+){0,2} (?:clean|green|pass\w*)\b(?![^.]*\b(?:except|but)\b)"
)
ALL_DONE = re.compile(
    r"(?i)\b(?:all|everything)(?: \w+){0,4} (?:done|completed?|finished|implemented|wrapped up)\b"
    r"(?![^.]*\b(?:except|but)\b)"
)


class Stage(NamedTuple):
    """A turn, and what it did to the work."""

    turn: Turn
    outline: Outline
    todos: list[Todo] | None = None  # the list as it left it, if it touched the list
    delivered: bool = False  # it opened or merged a pull request
    answer_withheld: bool = False  # its host never passes one on

    @property
    def committed(self) -> bool:
        return bool(self.outline.git and self.outline.git.commits)

    @property
    def closes(self) -> bool:
        """It handed the work in, or threw it away."""
        git = self.outline.git or GitActs()
        is_undone = ALL in git.restored and not (self.outline.files or git.commits)
        return self.delivered or is_undone or git.closes or self.turn.branch in git.deleted


class Failure(Struct):
    command: str
    error: str
    changed_since: bool  # files were changed afterwards, and it was not run again


@lru_cache(maxsize=32)  # each brief looks at much the same chats as the last
def next_step(answer: str) -> str:
    found = [each for each in prose.sentences(answer) if not each.quoted]
    listed = [each for each in found if announces_rest(each.lead)]
    if listed:
        return fitting([f"{each.text.rstrip('.')};" for each in listed], NEXT_CHARS).rstrip(";")
    said = (each.text for each in found if each.shape == "prose" and each.text[-1] != ":")
    return fitting([text for text in said if LEFT_TO_DO.search(text)], NEXT_CHARS)


def announces_rest(lead: str) -> bool:
    return any(LEFT_TO_DO.search(f"{run.strip()}:") for run in prose.runs(lead))


def put_off(stages: Sequence[Stage], later: Sequence[Stage]) -> str:
    """What the user last postponed, or called open with nothing done about it since."""
    acted = False
    for at, stage in reversed(list(enumerate(stages))):
        acted = acted or bool(stage.outline.moves or stage.outline.files or stage.outline.git)
        own = (s.text for s in stage.turn.said if s.speaker == "user" and not stage.turn.scripted)
        lines = (line for text in own for line in typed.sentences(text))
        said = [line.text for line in lines if line.is_prose and not line.pasted]
        cues = [PUT_OFF] if acted else [PUT_OFF, LEFT_TO_DO, STILL_WANTED]
        found = [text for text in said if "?" not in text and any(c.search(text) for c in cues)]
        subject = set(terms(STILL_WANTED.sub("", re.sub(LATER, "", " ".join(found).lower()))))
        if subject and not any(each.closes for each in stages[at + 1 :]):
            since = (
                f"{s.turn.prompt} {' '.join(s.outline.files)}" for s in later if s.outline.files
            )
            is_taken_up = any(subject.intersection(terms(text)) for text in since)
            return "" if is_taken_up else fitting(found, NEXT_CHARS)
    return ""


def edits_in(stages: Sequence[Stage]) -> int:
    return sum(bool(stage.outline.files) for stage in stages)


def open_todos(stages: Sequence[Stage]) -> tuple[int, list[Todo], int]:
    """The turn that began the latest list, its open items, and how many are done."""
    touched = [(at, stage.todos) for at, stage in enumerate(stages) if stage.todos is not None]
    if not touched:
        return 0, [], 0
    at, todos = touched[-1]
    since = stages[at + 1 :]
    answers = [stage.turn.answer for stage in since if stage.outline.files]
    if (
        edits_in(since) > TODO_TURNS
        or any(stage.closes for stage in stages[at:])
        or any(map(ALL_DONE.search, [stages[at].turn.answer, *answers]))
    ):
        return at, [], 0
    claims = [
        set(terms(sentence.text))
        for answer in answers
        for sentence in prose.sentences(answer)
        if not LEFT_TO_DO.search(sentence.text) and not announces_rest(sentence.lead)
    ]
    left = [todo for todo in todos if todo.state != "done" and not is_claimed(todo, claims)]
    texts = {todo.text for todo in left}
    began = next((first for first, items in touched if texts & {each.text for each in items}), at)
    return began, left, len(todos) - len(left)


def is_claimed(todo: Todo, claims: list[set[str]]) -> bool:
    wanted = set(terms(todo.text))
    return any(len(wanted & claim) > DONE_SHARE * len(wanted) for claim in claims)


def still_failing(stages: Sequence[Stage], later: Sequence[Stage]) -> tuple[int, list[Failure]]:
    """The first turn with a failure that stands, and those failures."""
    every = [*stages, *later]
    moves = [(str(at), move) for at, stage in enumerate(every) for move in stage.outline.moves]
    found: dict[str, tuple[int, Failure]] = {}
    for attempt in trace(moves)[0]:
        at, command = int(attempt.turn), attempt.command
        if attempt.resolved or at >= len(stages) or LOOKS_ELSEWHERE.match(f"{command} "):
            continue
        # Any other command is open only if the work stopped right at its failure.
        is_last = at == len(stages) - 1 and stages[at].outline.moves[-1].text == command
        if not (CHECK.search(command) or (is_last and not stages[at].turn.answer)):
            continue
        if edits_in(stages[at + 1 :]) > FAILURE_TURNS or any(s.closes for s in stages[at:]):
            continue
        ran = max(n for n, (_, m) in enumerate(moves) if (m.kind, m.text) == ("fail", command))
        after = [move for turn, move in moves[ran + 1 :] if int(turn) < len(stages)]
        # The agent got round it if another check passed.
        if any(m.kind == "run" and is_alike(m.text, command) for m in after):
            continue
        changed = any(move.writes for move in after)
        moved_on = changed or any(stage.committed for stage in stages[at:])
        denied = any(ALL_CLEAR.search(stage.turn.answer) for stage in stages[at:])
        if not (moved_on or denied) or is_admitted(stages[at:]):
            found[attempt.error] = at, Failure(command, attempt.error, changed)
    kept = list({failure.command: (at, failure) for at, failure in found.values()}.values())
    kept = kept[-MAX_FAILURES:]
    return min((at for at, _ in kept), default=0), [failure for _, failure in kept]


def is_admitted(stages: Sequence[Stage]) -> bool:
    """Whether the agent's last word on the checks is that they fail, or it had none."""
    for stage in reversed(stages):
        if verdicts := list(VERDICT.finditer(stage.turn.answer)):
            return bool(verdicts[-1]["fails"])
    return not any(stage.turn.answer or stage.committed for stage in stages)


def is_alike(passed: str, failed: str) -> bool:
    """The same kind of check, and no narrower."""
    same = set(CHECK.findall(failed)[-1:]) & set(CHECK.findall(passed))
    return bool(same) and len(passed.split()) < len(failed.split())


GOAL_CHARS, OUTCOME_CHARS = 300, 200
RESUME_BAR = -0.5  # log-odds; a missed question costs little, since the brief gave the work
STRANGE_WORD = 1.0
GOAL_TERMS = 3
LAPSE_CHATS = 3  # of real work, that outdate all but a failing command

HEADING = re.compile(r"(?:[^\n]{0,80}:\s*)?#+ +(.+)")
ABOUT = re.compile(r"(?i)\b(?:on|with|for|in|about) (?:the|our|my) ([\w -]{1,60})")
ASIDE = re.compile(r"(?i)\W*(?:yes|yup|yep|yeah|also)\b")
REQUESTS = re.compile(r"(?i)\b(?:(?:can|could|would|will) (?:you|we)|please|let'?s)\b")


class Work(Struct, kw_only=True):
    """Every text in it is quoted. docs/reference.md promises these fields."""

    id: str  # of the turn that set the goal
    turn: int  # the store's number for it
    last: str  # the id of the latest turn
    turns: list[str] = []  # the ids of all its turns, oldest first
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
    deferred: str  # the user's own words on what is left
    outcome: str
    files: list[str]
    live: bool = False  # its chat is in mid-turn now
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
    goes_on = resumes(chat[0].turn.prompt) or chat[0].outline.reaction == "reply"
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
    since = [stage for chat in later for stage in chat]
    failed, failing = still_failing(stages, since)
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
    deferred = put_off(closing, since)
    if sum(not is_small(chat) for chat in later) >= LAPSE_CHATS:
        todos, step, deferred, cut_off = [], "", "", False
    is_waiting = unanswered and began < len(stages) - 1
    if is_waiting and not URL.sub("", last.prompt).strip():  # a bare link says nothing of the work
        is_waiting = cut_off = False
    return Work(
        id=stages[began].turn.id,
        turn=stages[began].turn.seq,
        last=last.id,
        turns=[stage.turn.id for stage in stages],
        session=last.session,
        time=iso_time(last.time),
        branch=last.branch,
        unfinished=bool(todos or failing or cut_off or deferred or (step and worked)),
        cut_off=cut_off,
        goal=asked(stages[began].turn.prompt),
        opening=asked(stages[first].turn.prompt) if first < began else "",
        request=asked(last.prompt) if is_waiting and not resumes(last.prompt) else "",
        todos=todos,
        done=done if todos else 0,
        failing=failing,
        next=step,
        deferred=deferred,
        outcome=gist(last.answer if closed else stages[latest].turn.answer, OUTCOME_CHARS),
        files=[path for path in files_of(stages[began:]) if not path.startswith("/")],
    )


def goal_of(stages: Sequence[Stage], at: int) -> int:
    """The nearest prompt, at or before this turn, that can be understood alone."""
    nearest = (n for n in range(at, -1, -1) if stands_alone(stages[n], n == 0))
    return next(nearest, next((n for n, stage in enumerate(stages) if stage.turn.prompt), 0))


def stands_alone(stage: Stage, may_ask: bool) -> bool:
    text, outline = URL.sub("", asked(stage.turn.prompt)), stage.outline
    if not may_ask:
        only_asks = "?" in text and not (outline.files and REQUESTS.search(text))
        lines = typed.read(stage.turn.prompt.lstrip("# \n"))
        is_paste = not next((line.is_prose for line in lines), False)
        if outline.reaction or outline.asks or only_asks or is_paste or ASIDE.match(text):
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
