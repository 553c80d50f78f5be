"""Reduces one turn to what an episode needs. It is done once, when the turn closes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from cognee_memd.actions import error_lines
from cognee_memd.actions.git import GitActs, git_acts
from cognee_memd.actions.shell_commands import is_inspection
from cognee_memd.base.display import one_line
from cognee_memd.domain.events import Saying, Step
from cognee_memd.episodes.footprints import Footprint, footprints_of
from cognee_memd.language import reasons
from cognee_memd.language.choices import Choice, choice_in
from cognee_memd.language.reasons import Force

Stance = Literal["", "complaint", "reply", "afterthought"]  # of a prompt, to the turn before

MAX_MOVES = 60
FIRST_MOVES = 15  # of a longer turn; the others that are kept are its last
MAX_FILES = 30
MAX_COMMAND_CHARS = 200
MAX_CHANGE_CHARS = 160
MAX_OPENING_CHARS = 300
MAX_WRITTEN_WORDS = 60
MAX_ERASED_WORDS = 120
PLAIN_PROMPT_CHARS = 400  # a longer prompt says too many things for one to be its point
SHORT_REPLY_TERMS = 4

WORD = re.compile(r"\w{1,40}")
BOOKKEEPING = re.compile(r"git (?:add|commit|status|diff|log)\b")
SETS_UP = re.compile(r"\b(?:(?:un)?install|add|upgrade|update|chmod|migrate|restart|checkout)\b")
COMPLAINT = re.compile(
    r"\b(?:(?:did|does|do|is|has)(?:n't| not) (?:work|help|fix|change)|same (?:error|problem|fail)"
    r"|still (?:\w+ ){0,2}(?:fail|brok|break|crash|hang|wrong|get|see|happen|slow|red|tim|not\b)"
    r"|no luck|made (?:it|things) worse|(?:that|this|it) (?:broke|failed)|not fixed|no good)"
    r"|^(?:nope|still)\b|\bbut (?:\w+\S* )?still\b"
)
REPLY = re.compile(
    r"^(?:yes|yep|yeah|no|ok|okay|sure|agreed|fine|good|sounds good"
    r"|go (?:ahead|on|with)|do (?:it|that)"
    r"|continue|proceed|try|retry|keep going|carry on|actually|hmm|wait|instead|then)\b"
    r"|^(?:that|this)\b|\b(?:it|them|again|(?:that|this|those)(?! [a-z]{4}))\b"
)
AFTERTHOUGHT = re.compile(
    r"^(?:because|why (?:did you|not|that|this)|btw)\b"
    r"|\b(?:for (?:the record|context|posterity)|fyi)\b"
    r"|\b(?:the reason (?:for (?:that|this|it)|is|was|i |we )"
    r"|(?:did|chose|want|wanted) (?:that|this|it)\b)"
    r"|^(?:that|this|it)(?:'s| is| was) because"
)


class Move(Struct, array_like=True, omit_defaults=True):
    kind: Literal["edit", "run", "fail"]
    text: str  # the change or the command
    error: str = ""
    signature: str = ""
    writes: bool = False  # an edit, or a command that changes files or installs something


class Reason(Struct):
    text: str
    by: Literal["user", "agent", "teammate"]
    turn: str = ""


class Outline(Struct, omit_defaults=True):
    moves: list[Move] = []
    files: list[str] = []
    reasons: list[Reason] = []
    subject: list[str] = []
    decision: str = ""  # the sentence that makes a choice, if a reason is given for it
    decided_by: Literal["", "user", "agent"] = ""
    statement: str = ""  # what the turn lays down, with a reason or without
    force: Force = ""
    given_up: list[str] = []
    wrote: list[str] = []  # the words that its edits put in, if they are few
    erased: list[str] = []
    asks: bool = False
    stance: Stance = ""
    ended: float = 0.0
    git: GitActs | None = None
    footprints: list[Footprint] = []

    @property
    def explains_earlier(self) -> bool:
        return self.stance == "afterthought" and any(each.by == "user" for each in self.reasons)

    @property
    def can_be_replaced(self) -> bool:
        """An answer that retold a decision goes out of date with it."""
        return bool(self.statement or (self.asks and self.reasons))


def outline_of(
    prompt: str,
    answer: str,
    steps: list[Step],
    is_note: bool = False,
    sayings: Sequence[Saying] = (),
) -> Outline:
    moves = [move for step in steps if (move := move_of(step))]
    if len(moves) > MAX_MOVES:
        moves = moves[:FIRST_MOVES] + moves[FIRST_MOVES - MAX_MOVES :]
    changing = (step for step in steps if step.ok and step.action in ("edit", "shell"))
    files = list(dict.fromkeys(path for step in changing for path in step.files))[:MAX_FILES]
    said = [Saying("user", "prompt", prompt), *sayings, Saying("agent", "answer", answer)]
    asked = reasons.sentences(prompt)
    spoke_again = any(saying.speaker == "user" for saying in sayings)
    # An answer that retells an old decision does not make a new one.
    asks = not (files or is_note or spoke_again) and reasons.is_question(asked)
    choice = None if asks else choice_in(said, bool(files))
    stated = reasons_in(said, choice)
    decision = reasons.without_preamble(choice.text) if choice else ""
    laid_down = [] if asks else statements(asked, stated, decision, is_note)
    force = reasons.force(laid_down)
    if is_note and laid_down:  # the user saved it as one
        decision = laid_down[0][: reasons.MAX_REASON_CHARS]
    wrote, erased = net_words(steps)
    return Outline(
        moves=moves,
        files=files,
        reasons=stated,
        subject=reasons.subject([*laid_down, *asked[:1]]),
        decision=decision,
        decided_by=choice.by if choice else "user" if decision else "",
        statement=laid_down[0][: reasons.MAX_REASON_CHARS] if laid_down else "",
        force=force,
        given_up=reasons.given_up(laid_down) if force == "reversal" else [],
        wrote=wrote if len(wrote) <= MAX_WRITTEN_WORDS else [],
        erased=erased[:MAX_ERASED_WORDS],
        asks=asks,
        stance=stance_of(prompt) if prompt or moves else "",
        git=git_acts(steps),
        footprints=footprints_of(edits_in(steps)),
    )


def reasons_in(said: list[Saying], choice: Choice | None) -> list[Reason]:
    """The choice's own first. The agent's remarks on the way are guesses, so they give no other."""
    found = [Reason(reasons.without_preamble(choice.reason), choice.by)] if choice else []
    speakers: tuple[Literal["user", "agent"], ...] = ("user", "agent")
    for by in speakers:
        own = [each for each in said if each.speaker == by and not each.refused]
        telling = [each.text for each in own if each.occasion != "remark"]
        for text in reasons.stated_reasons(reasons.sentences("\n\n".join(telling))):
            line = " ".join(text.split())
            if not any(line in each.text or each.text in line for each in found):
                found.append(Reason(text, by))
    return found


def statements(asked: list[str], stated: list[Reason], decision: str, is_note: bool) -> list[str]:
    """What a plain prompt or a note lays down, or else the turn's decision."""
    if is_note or sum(map(len, asked)) <= PLAIN_PROMPT_CHARS:
        own = [reason.text for reason in stated if reason.by == "user"]
        if found := reasons.decisions(asked) or own[:1] or asked[:is_note]:
            return found
    return [decision] if decision else []


def stance_of(prompt: str) -> Stance:
    opening = reasons.folded(prompt[:MAX_OPENING_CHARS]).strip()
    if COMPLAINT.search(opening):
        return "complaint"
    if AFTERTHOUGHT.search(opening):
        return "afterthought"
    brief = len(reasons.telling_terms(reasons.claim(opening))) <= SHORT_REPLY_TERMS
    return "reply" if not opening or (brief and REPLY.search(opening)) else ""


def move_of(step: Step) -> Move | None:
    if step.refused:
        return None
    if step.action == "edit":
        return Move("edit", change_of(step), writes=True) if step.ok else None
    if step.action not in ("shell", "other") or is_stumble(step):
        return None
    name = "" if step.action == "shell" else f"{step.tool} "
    command = one_line(name + step.input, MAX_COMMAND_CHARS)
    if has_failed(step):
        error = error_lines.telling_line(step.output)
        return Move("fail", command, error, error_lines.signature(command, step.output))
    writes = step.action == "shell" and bool(step.files or SETS_UP.search(command))
    return None if BOOKKEEPING.match(command) else Move("run", command, writes=writes)


def is_stumble(step: Step) -> bool:
    """A look around tries nothing, and neither does a command that was called wrongly."""
    if step.action == "shell" and is_inspection(step.input):
        return True
    return step.failed and error_lines.is_misuse(step.output)


def has_failed(step: Step) -> bool:
    masked = step.action == "shell" and ("|" in step.input or ";" in step.input)
    return step.failed or (masked and error_lines.reports_failure(step.output))


def change_of(step: Step) -> str:
    """The path and the lines that differ, as `path: old → new`."""
    old, new = differing(step.input)
    if not old and not new:  # an imported edit, in some other form
        return one_line(step.input, MAX_CHANGE_CHARS) or ", ".join(step.files[:3])
    removed = one_line(" ".join(old), MAX_CHANGE_CHARS // 2)
    added = one_line(" ".join(new), MAX_CHANGE_CHARS)
    change = f"{removed} → {added or '(removed)'}" if removed else added
    path = ", ".join(step.files[:3]) or one_line(step.input.partition("\n")[0], MAX_CHANGE_CHARS)
    return ": ".join(filter(None, (path, change)))


def differing(edit: str) -> tuple[list[str], list[str]]:
    """The lines that an edit removes and adds, less those that it repeats for context."""
    lines = edit.splitlines()[1:]
    old, new = ([line[1:].strip() for line in lines if line[:1] == sign] for sign in "-+")
    kept = set(old) & set(new)
    return [line for line in old if line not in kept], [line for line in new if line not in kept]


def edits_in(steps: list[Step]) -> Iterator[tuple[str, list[str], list[str]]]:
    for step in steps[-MAX_MOVES:]:
        if step.action == "edit" and step.ok and len(step.files) == 1:
            yield step.files[0], *differing(step.input)


def net_words(steps: list[Step]) -> tuple[list[str], list[str]]:
    """The words that a turn's edits leave in its files, and those that they take out."""
    balance: Counter[str] = Counter()
    for step in steps[-MAX_MOVES:]:
        if step.action == "edit" and step.ok:
            old, new = differing(step.input)
            balance.update(WORD.findall(" ".join(new)))
            balance.subtract(WORD.findall(" ".join(old)))
    return list(+balance), list(-balance)
