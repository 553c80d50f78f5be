"""An episode: the turns of one piece of work, what failed in them, what fixed it, and why."""

from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.domain.turns import AGENTS_NOTE, MemoryKind, Turn
from cognee_memd.episodes.marks import marks_of
from cognee_memd.episodes.outlines import Move, Outline, Reason
from cognee_memd.episodes.passages import THEIR_USER
from cognee_memd.episodes.standing import Standing, marked
from cognee_memd.episodes.tracing import Attempt, Fix, changes_in, describe, trace, undoes
from cognee_memd.language import reasons
from cognee_memd.language.prose import SCRAP_CHARS

MAX_QUOTE_CHARS = 600
MAX_COMPLAINT_CHARS = 240


class File(Struct):
    path: str
    state: str = ""  # "changed" or "gone" since, when the working tree was looked at


class Episode:
    """Every text in it is quoted from a turn."""

    def __init__(self, key: int, turns: list[Turn], outlines: list[Outline]) -> None:
        self.key = key  # the store's number for it, the same for all its turns
        self.turns = turns  # oldest first, without their steps
        self.outlines = outlines  # one for each turn
        self.first = turns[0]
        self.id = self.first.id

        moves = moves_of(turns, outlines)
        self.attempts, self.fixes = trace(moves)
        self.changes = other_changes([move for _, move in moves], self.attempts, self.fixes)
        paths = dict.fromkeys(path for outline in reversed(outlines) for path in outline.files)
        self.files = [File(path) for path in paths]

        worked = [turn for turn, outline in zip(turns, outlines, strict=True) if outline.files]
        self.trigger = opening(self.first.prompt)
        self.told = without_dropped(turns, outlines)
        self.decision, self.decided_by = decision_of([outline for _, outline in self.told])
        self.reasons = reasons_of(self.told)
        if self.first.host == AGENTS_NOTE:
            self.decided_by = "agent" if self.decided_by else ""
            self.reasons = [replace(reason, by="agent") for reason in self.reasons]
        # "Done." tells nothing: the answer that it followed says what was done.
        answers = [turn.answer for turn in (*turns, *worked) if len(turn.answer) > SCRAP_CHARS]
        self.outcome = opening(answers[-1] if answers else (worked or turns)[-1].answer)

        self.marks = marks = marks_of(turns, stands_alone=bool(self.files or self.decision))
        self.pinned, self.replaced, self.correction = marks.pinned, marks.retired, marks.correction
        # Later turns and the working tree may yet say otherwise: see recall/loading and changes.
        self.standing = marked(marks, all(turn.taken_back for turn in turns))

        # These two need the store, so whoever loads the episode fills them in.
        self.successor: Episode | None = None  # a later decision that may have replaced it
        self.fingerprints: dict[str, str] = {}  # of its files, as it left them

    @property
    def has_work(self) -> bool:
        return bool(self.attempts or self.changes)

    @property
    def only_asks(self) -> bool:
        return all(outline.asks and not outline.moves for outline in self.outlines)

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
            pinned=self.pinned,
            replaced=self.replaced,
            correction=self.correction,
            corrected_by_agent=self.marks.corrected_by_agent,
            possibly_replaced_by=self.successor.id if self.successor else "",
            standing=self.standing,
        )


class EpisodeJson(Struct, kw_only=True):
    """An episode as clients receive it. docs/recall.md promises these fields."""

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


def other_changes(moves: list[Move], attempts: list[Attempt], fixes: list[Fix]) -> list[str]:
    """The changes that were neither an attempt nor a fix."""
    told = {text for attempt in attempts for text in attempt.tried}
    told.update(text for fix in fixes for text in (*fix.changes, f"ran {fix.passed}"))
    return changes_in([move for move in moves if move.writes and describe(move) not in told])


def without_dropped(turns: list[Turn], outlines: list[Outline]) -> list[tuple[Turn, Outline]]:
    """A turn's reason goes with its option, when that is rewound or the next turn undoes it."""
    pairs = list(zip(turns, outlines, strict=True))
    kept = [(turn, outline) for turn, outline in pairs if not turn.taken_back] or pairs
    told = []
    for (turn, outline), (_, following) in pairwise(kept):
        if undoes(following, outline, at_once=True):
            own = [reason for reason in outline.reasons if reason.by == "user"]
            outline = replace(outline, decision="", reasons=own)
        told.append((turn, outline))
    return [*told, kept[-1]]


def decision_of(outlines: list[Outline]) -> tuple[str, str]:
    """The last one, and who made it. The user may give the reason in a later turn."""
    for outline in reversed(outlines):
        if outline.decision:
            return outline.decision, outline.decided_by
    if any(outline.explains_earlier for outline in outlines[1:]) and outlines[0].force:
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
        if outline.stance == "complaint" and moves and moves[-1][1].kind != "fail":
            complaint = one_line(turn.prompt[:MAX_QUOTE_CHARS], MAX_COMPLAINT_CHARS)
            moves.append((turn.id, Move("fail", "", complaint)))
        moves += [(turn.id, move) for move in outline.moves]
    return moves


def opening(text: str) -> str:
    text = text.strip()
    return text if len(text) <= MAX_QUOTE_CHARS else text[: MAX_QUOTE_CHARS - 1] + "…"
