"""An episode: the turns of one piece of work, what failed in them, what fixed it, and why."""

from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.domain.marks import Marks, Standing
from cognee_memd.domain.turns import AGENTS_NOTE, MemoryKind, Turn, marks_of
from cognee_memd.episodes.derivation import THEIR_USER
from cognee_memd.episodes.outlines import Move, Outline, Reason
from cognee_memd.episodes.tracing import Attempt, Fix, changes_in, describe, trace, undoes
from cognee_memd.language import reasons
from cognee_memd.language.choices import is_plain_choice
from cognee_memd.language.prose import SCRAP_CHARS

MAX_QUOTE_CHARS = 600
MAX_COMPLAINT_CHARS = 240


class File(Struct, frozen=True):
    path: str
    state: str = ""  # "changed" or "gone" since, when the working tree was looked at


class Story(Struct, frozen=True, kw_only=True, eq=False):
    """What some turns tell, whether or not it still holds. Every text in it is quoted."""

    key: int  # the store's number for its first turn
    turns: list[Turn]  # oldest first, without their steps
    outlines: list[Outline]  # one for each turn
    told: list[tuple[Turn, Outline]]  # less the choices that the next turn undid
    attempts: list[Attempt]
    fixes: list[Fix]
    changes: list[str]
    files: list[File]
    trigger: str
    decision: str
    decided_by: str
    reasons: list[Reason]
    outcome: str
    marks: Marks
    fingerprints: dict[str, str]  # of its files, as it left them

    @property
    def first(self) -> Turn:
        return self.turns[0]

    @property
    def id(self) -> str:
        return self.first.id

    @property
    def exchange(self) -> tuple[str, str]:
        """What was asked and what came of it. A question keeps its own answer, as a pin does."""
        at = next((at for at, turn in enumerate(self.turns) if turn.pinned), 0)
        turn = self.turns[at]
        if (at or self.outlines[at].asks) and turn.answer:
            return opening(turn.prompt), opening(turn.answer)
        return self.trigger, self.outcome

    @property
    def has_work(self) -> bool:
        return bool(self.attempts or self.changes)

    @property
    def ended(self) -> float:
        return max(outline.ended for outline in self.outlines)

    @property
    def replaceable(self) -> list[Outline]:
        """A question on the way does not make a piece of work a retelling."""
        found = [outline for _, outline in self.told if outline.can_be_replaced]
        return [outline for outline in found if outline.statement or not self.files]

    @property
    def decision_reason(self) -> str:
        """Of all its reasons, the one that was given for the decision."""
        own = (each.reasons for _, each in reversed(self.told) if each.decision and each.reasons)
        given = next(own, self.reasons)
        return given[0].text if self.decision and given else ""

    @property
    def title(self) -> str:
        """What was decided, without the reason. "I went with the first" needs the request too."""
        asked = next(iter(reasons.sentences(self.trigger)), "")
        decided = reasons.headline(self.decision)
        if self.decided_by == "agent" and len(reasons.telling_terms(decided)) < 2:
            decided = " — ".join(filter(None, (asked.rstrip("."), decided)))
        return decided or asked or self.outcome

    @property
    def branch(self) -> str:
        """The one that its work was left on."""
        made = [each.git.branch for each in self.outlines if each.git and each.git.branch]
        return made[-1] if made else self.turns[-1].branch


class Episode(Story, frozen=True, kw_only=True, eq=False):
    """A story with its standing. Only `memory/` makes one."""

    standing: Standing
    successor: Story | None = None  # a later decision that may have replaced it

    def as_json(self) -> "EpisodeJson":
        return EpisodeJson(
            id=self.id,
            turns=[turn.id for turn in self.turns],
            session=self.first.session,
            time=iso_time(self.first.time),
            host=self.first.host,
            kind=self.first.kind,
            project=self.first.project_name,
            branch=self.first.branch,
            dataset=self.first.dataset,
            trigger=self.trigger,
            title=self.title,
            decision=self.decision,
            decision_reason=self.decision_reason,
            attempts=self.attempts,
            fixes=self.fixes,
            changes=self.changes,
            reasons=self.reasons,
            outcome=self.outcome,
            files=self.files,
            pinned=self.marks.pinned,
            replaced=self.marks.retired,
            correction=self.marks.correction,
            corrected_by_agent=self.marks.corrected_by_agent,
            possibly_replaced_by=self.successor.id if self.successor else "",
            standing=self.standing,
        )


class EpisodeJson(Struct, kw_only=True):
    """An episode as clients receive it. docs/reference.md promises these fields."""

    id: str
    turns: list[str]
    session: str
    time: str
    host: str
    kind: MemoryKind
    project: str
    branch: str
    dataset: str
    trigger: str
    decision: str
    attempts: list[Attempt]
    fixes: list[Fix]
    changes: list[str]
    reasons: list[Reason]
    outcome: str
    files: list[File]
    pinned: bool
    replaced: bool
    correction: str
    possibly_replaced_by: str = ""
    standing: Standing = Standing()
    decision_reason: str = ""
    title: str = ""
    corrected_by_agent: bool = False
    writer: str = ""  # who worded it, if it is a written lesson and no episode


def story_of(turns: list[Turn], outlines: list[Outline], fingerprints: dict[str, str]) -> Story:
    moves, told = moves_of(turns, outlines), without_dropped(turns, outlines)
    attempts, fixes = trace(moves)
    paths = dict.fromkeys(path for outline in reversed(outlines) for path in outline.files)
    decision, decided_by = decision_of([outline for _, outline in told], turns[0].scripted)
    given = reasons_of(told)
    if turns[0].host == AGENTS_NOTE:
        decided_by, given = decided_by and "agent", [replace(each, by="agent") for each in given]
    worked = [turn for turn, outline in zip(turns, outlines, strict=True) if outline.files]
    # "Done." tells nothing: the answer that it followed says what was done.
    answers = [turn.answer for turn in (*turns, *worked) if len(turn.answer) > SCRAP_CHARS]
    return Story(
        key=turns[0].seq,
        turns=turns,
        outlines=outlines,
        told=told,
        attempts=attempts,
        fixes=fixes,
        changes=other_changes([move for _, move in moves], attempts, fixes),
        files=[File(path) for path in paths],
        trigger=opening(turns[0].prompt),
        decision=decision,
        decided_by=decided_by,
        reasons=given,
        outcome=opening(answers[-1] if answers else (worked or turns)[-1].answer),
        marks=marks_of(turns, stands_alone=bool(paths or decision)),
        fingerprints=fingerprints,
    )


def other_changes(moves: list[Move], attempts: list[Attempt], fixes: list[Fix]) -> list[str]:
    """The changes that were neither an attempt nor a fix."""
    told = {text for attempt in attempts for text in attempt.tried}
    told.update(text for fix in fixes for text in (*fix.changes, f"ran {fix.passed}"))
    return changes_in([move for move in moves if move.writes and describe(move) not in told])


def without_dropped(turns: list[Turn], outlines: list[Outline]) -> list[tuple[Turn, Outline]]:
    """A turn's reason goes with its option, when the next turn undoes it."""
    pairs = list(zip(turns, outlines, strict=True))
    told = []
    for (turn, outline), (_, following) in pairwise(pairs):
        if undoes(following, outline, at_once=True):
            own = [reason for reason in outline.reasons if reason.by == "user"]
            outline = replace(outline, decision="", reasons=own)
        told.append((turn, outline))
    return [*told, pairs[-1]]


def decision_of(outlines: list[Outline], scripted: bool) -> tuple[str, str]:
    """The last one, and who made it. The user may give the reason in a later turn."""
    for outline in reversed(outlines):
        if outline.decision:
            return outline.decision, outline.decided_by
    is_explained = any(outline.explains_earlier for outline in outlines[1:])
    if is_explained and not scripted and is_plain_choice(outlines[0].statement):
        return outlines[0].statement, "user"
    return "", ""


def reasons_of(told: list[tuple[Turn, Outline]]) -> list[Reason]:
    """The user's before the agent's, and the last word first: an early guess may be wrong."""
    found = [
        replace(
            reason,
            turn=turn.id,
            by=THEIR_USER if turn.theirs and reason.by == "user" else reason.by,
        )
        for turn, outline in reversed(told)
        for reason in outline.reasons
    ]
    return sorted(found, key=lambda reason: reason.by == "agent")


def moves_of(turns: list[Turn], outlines: list[Outline]) -> list[tuple[str, Move]]:
    """A user's "that didn't work" is a failure too, though no command shows it."""
    moves: list[tuple[str, Move]] = []
    for turn, outline in zip(turns, outlines, strict=True):
        if outline.reaction == "complaint" and moves and moves[-1][1].kind != "fail":
            complaint = one_line(turn.prompt[:MAX_QUOTE_CHARS], MAX_COMPLAINT_CHARS)
            moves.append((turn.id, Move("fail", "", complaint)))
        moves += [(turn.id, move) for move in outline.moves]
    return moves


def opening(text: str) -> str:
    text = text.strip()
    return text if len(text) <= MAX_QUOTE_CHARS else text[: MAX_QUOTE_CHARS - 1] + "…"
