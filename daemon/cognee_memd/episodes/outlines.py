"""Reduces one turn to what an episode needs. It is done once, when the turn closes."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from cognee_memd.actions import error_lines
from cognee_memd.actions.checks import checks_in
from cognee_memd.actions.code_lines import Footprint, footprints_of
from cognee_memd.actions.edits import Edit, edits_of
from cognee_memd.actions.git import GitActs, git_acts
from cognee_memd.actions.shell_commands import is_inspection
from cognee_memd.base.display import one_line
from cognee_memd.domain.events import Passage, Step
from cognee_memd.domain.turns import RULE_FILES, Turn
from cognee_memd.language import prose, reasons
from cognee_memd.language.choices import Choice, choice_in
from cognee_memd.language.reasons import Force

Reaction = Literal["", "complaint", "reply", "afterthought"]  # of a prompt, to the turn before

PROMPT = 1  # its number among a turn's sayings; a correction comes before it
MAX_MOVES = 60
FIRST_MOVES = 15  # of a longer turn; the others that are kept are its last
MAX_FILES = 30
MAX_REASONS = 2  # of each speaker, besides that of the decision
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
    reaction: Reaction = field(default="", name="stance")  # its stored name
    ended: float = 0.0
    git: GitActs | None = None
    footprints: list[Footprint] = []
    checks: list[str] = []  # the commands that tested, linted or built, and passed

    @property
    def explains_earlier(self) -> bool:
        return self.reaction == "afterthought" and any(each.by == "user" for each in self.reasons)

    @property
    def can_be_replaced(self) -> bool:
        """An answer that retold a decision goes out of date with it."""
        return bool(self.statement or (self.asks and self.reasons))


def outline_of(turn: Turn, passages: Sequence[Passage]) -> Outline:
    prompt, steps, is_note = turn.prompt, turn.steps, turn.kind in ("note", "decision")
    moves = [move for step in steps if (move := move_of(step))]
    if len(moves) > MAX_MOVES:
        moves = moves[:FIRST_MOVES] + moves[FIRST_MOVES - MAX_MOVES :]
    changing = (step for step in steps if step.ok and step.action in ("edit", "shell"))
    files = list(dict.fromkeys(path for step in changing for path in step.files))[:MAX_FILES]
    said = list(filter(reasons.is_first_hand, passages))
    opening = [each for each in said if prompt and each.saying == PROMPT]
    asked = typed_in(opening)
    spoke_again = any(saying.speaker == "user" for saying in turn.sayings)
    # An answer that retells an old decision does not make a new one.
    asks = not (files or is_note or spoke_again) and reasons.is_question(asked)
    choosing = [each for each in said if not (turn.scripted and each.by_user)]
    decides = not asks and turn.host != RULE_FILES
    choice = choice_in(choosing, bool(files)) if decides else None
    stated = reasons_in(said, choice, bool(files))
    decision = reasons.without_preamble(choice.text) if choice else ""
    is_plain = is_note or sum(len(each.text) for each in opening) <= PLAIN_PROMPT_CHARS
    laid_down = statements(asked, stated, is_note) if is_plain and decides else []
    laid_down = laid_down or ([decision] if decision else [])
    force = reasons.force(laid_down)
    if is_note and laid_down:  # the user saved it as one
        decision = laid_down[0][: reasons.MAX_REASON_CHARS]
    edited = (step for step in steps[-MAX_MOVES:] if step.action == "edit" and step.ok)
    edits = [edit for step in edited for edit in edits_of(step)]
    wrote, erased = net_words(edits)
    return Outline(
        moves=moves,
        files=files,
        reasons=stated,
        subject=reasons.subject([*laid_down, *(asked or [each.text for each in opening])[:1]]),
        decision=decision,
        decided_by=choice.by if choice else "user" if decision else "",
        statement=laid_down[0][: reasons.MAX_REASON_CHARS] if laid_down else "",
        force=force,
        given_up=reasons.given_up(laid_down) if force == "reversal" else [],
        wrote=wrote if len(wrote) <= MAX_WRITTEN_WORDS else [],
        erased=erased[:MAX_ERASED_WORDS],
        asks=asks,
        reaction=reaction_of(prompt) if prompt or moves else "",
        git=git_acts(steps, turn.root),
        footprints=footprints_of((edit.path, edit.removed, edit.added) for edit in edits),
        checks=checks_passed(turn),
    )


def checks_passed(turn: Turn) -> list[str]:
    ran = (step for step in turn.steps[-MAX_MOVES:] if step.action == "shell" and step.ok)
    passed = (step.input for step in ran if not has_failed(step))
    return list(dict.fromkeys(each for command in passed for each in checks_in(command, turn.root)))


def typed_in(prompt: Sequence[Passage]) -> list[str]:
    """Sentence by sentence, though a passage may hold several short ones."""
    found = []
    for at, passage in enumerate(prompt):
        if not passage.quoted:
            *first, last = filter(None, prose.runs(passage.text))
            listed = prose.with_list(prompt, at).removeprefix(passage.text)
            found += [*map(str.strip, first), last + listed]
    return found


def reasons_in(said: list[Passage], choice: Choice | None, changed_files: bool) -> list[Reason]:
    """The choice's own first. The agent's remarks on the way are guesses, so they give no other.

    What was pasted, such as a plan, counts only once it has been acted on.
    """
    found = [Reason(reasons.without_preamble(choice.reason), choice.by)] if choice else []
    places = [
        at
        for at, each in enumerate(said)
        if each.explains and each.occasion != "remark" and (changed_files or not each.quoted)
    ]
    whole = {at: prose.with_list(said, at) for at in places}
    leads = {said[at].text for at in places if whole[at] != said[at].text}
    places = [at for at in places if said[at].lead not in leads]
    places.sort(key=lambda at: (said[at].quoted, -said[at].reason))
    speakers: tuple[Literal["user", "agent"], ...] = ("user", "agent")
    for by in speakers:
        for at in [at for at in places if said[at].by_user == (by == "user")][:MAX_REASONS]:
            text = reasons.without_preamble(whole[at])
            if not any(text in each.text or each.text in text for each in found):
                found.append(Reason(text, by))
    return found


def statements(asked: list[str], stated: list[Reason], is_note: bool) -> list[str]:
    """What a plain prompt or a note lays down."""
    own = [each.text for each in stated if each.by == "user" and each.text in " ".join(asked)]
    return reasons.decisions(asked) or own[:1] or asked[:is_note]


def reaction_of(prompt: str) -> Reaction:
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
    edits = edits_of(step)
    old = [line for edit in edits for line in edit.removed]
    new = [line for edit in edits for line in edit.added]
    if not old and not new:  # an imported edit, in some other form
        return one_line(step.input, MAX_CHANGE_CHARS) or ", ".join(step.files[:3])
    removed = one_line(" ".join(old), MAX_CHANGE_CHARS // 2)
    added = one_line(" ".join(new), MAX_CHANGE_CHARS)
    change = f"{removed} → {added or '(removed)'}" if removed else added
    path = ", ".join(step.files[:3])
    return ": ".join(filter(None, (path, change)))


def net_words(edits: list[Edit]) -> tuple[list[str], list[str]]:
    """The words that a turn's edits leave in its files, and those that they take out."""
    balance: Counter[str] = Counter()
    for edit in edits:
        balance.update(WORD.findall(" ".join(edit.added)))
        balance.subtract(WORD.findall(" ".join(edit.removed)))
    return list(+balance), list(-balance)
