"""An episode together with the turns that it was built from."""

from msgspec import Struct

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.outlines import Move, Outline
from cognee_memd.episodes.tracing import Episode, File, changes_in, describe, reasons_of, trace
from cognee_memd.text.terminal import one_line
from cognee_memd.text.times import iso_time

MAX_QUOTE_CHARS = 600
MAX_COMPLAINT_CHARS = 240


class Case(Struct):
    key: int  # the same for all its turns
    turns: list[Turn]  # without their steps
    outlines: list[Outline]
    episode: Episode
    successor: "Case | None" = None
    fingerprints: dict[str, str] = {}

    @property
    def first(self) -> Turn:
        return self.turns[0]

    @property
    def has_work(self) -> bool:
        return bool(self.episode.attempts or self.episode.changes)

    @property
    def only_asks(self) -> bool:
        return all(outline.asks and not outline.moves for outline in self.outlines)

    @property
    def ended(self) -> float:
        return max(outline.ended for outline in self.outlines)


def case_of(key: int, turns: list[Turn], outlines: list[Outline]) -> Case:
    first, ids = turns[0], [turn.id for turn in turns]
    moves = moves_of(turns, outlines)
    attempts, fixes = trace(moves)
    told = {text for each in attempts for text in each.tried}
    told.update(text for fix in fixes for text in (*fix.changes, f"ran {fix.passed}"))
    changes = changes_in([move for _, move in moves if move.writes and describe(move) not in told])
    paths = dict.fromkeys(path for outline in reversed(outlines) for path in outline.files)
    worked = [turn for turn, outline in zip(turns, outlines, strict=True) if outline.files]
    episode = Episode(
        id=first.id,
        turns=ids,
        session=first.session,
        time=iso_time(first.time),
        host=first.host,
        project=first.project_name,
        branch=first.branch,
        dataset=first.dataset,
        trigger=opening(first.prompt),
        decision=next((each.decision for each in reversed(outlines) if each.decision), ""),
        attempts=attempts,
        fixes=fixes,
        changes=changes,
        reasons=reasons_of(ids, outlines),
        outcome=opening((worked or turns)[-1].answer),
        files=[File(path) for path in paths],
        pinned=any(turn.pinned for turn in turns),
        replaced=any(turn.replaced for turn in turns),
        correction="\n".join(turn.correction for turn in turns if turn.correction),
    )
    return Case(key, turns, outlines, episode)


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
