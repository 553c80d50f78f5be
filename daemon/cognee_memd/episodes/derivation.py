"""Everything that is derived from a stored turn, as one pure function.

To derive something more, add a field to `Derived`, save it in `store/derivations.py` and raise
`VERSION`. Old data is read until it has been made again, so a stored field is only ever added,
with a default.
"""

import hashlib
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from msgspec.structs import replace

from cognee_memd.actions.edits import pairs_written
from cognee_memd.domain.events import Passage, Saying
from cognee_memd.domain.rules import Statement
from cognee_memd.domain.turns import Turn, TurnText
from cognee_memd.episodes import retellings
from cognee_memd.episodes.outlines import Outline, outline_of
from cognee_memd.episodes.rules import stated_in
from cognee_memd.episodes.tracing import MAX_TURNS, continues
from cognee_memd.language import prose, reasons, typed, wording
from cognee_memd.language.ignorance import is_admission
from cognee_memd.language.terms import codes, terms

# Raise it with any change to what `derive` returns, however deep in the rules that change lies.
VERSION = 18

LOOK_BACK_TURNS = 4
MAX_PAUSE_SECONDS = 24 * 3600
REACH_TURNS = LOOK_BACK_TURNS * MAX_TURNS  # how many later turns' episodes can depend on a turn
STEPS_CHARS = 400  # commands and code say little to a model of prose


class Source(NamedTuple):
    turn: Turn  # with the latest of the steps that did more than look
    text: TurnText
    ended: float
    heard: Mapping[str, list[retellings.Sentence]] = {}  # what its chat was handed, by id
    before: Turn | None = None  # the chat's turn before it, if that one retold a memory
    changed: Sequence[str] = ()  # every file that it changed; an outline names only the first


class Recent(NamedTuple):
    """An episode of the same session, as it stood before the turn."""

    key: int
    outlines: list[Outline]


class Derived(NamedTuple):
    terms: list[int]  # their codes, in reading order
    passages: list[Passage]
    passage_terms: list[int]
    passages_digest: bytes  # of the text that is embedded
    outline: Outline
    episode: int  # the turn that began it
    clues: set[int]
    retold: retellings.Retold
    disputed: str  # the id of the memory that its prompt objects to
    statements: list[Statement]


def derive(source: Source, recent: Sequence[Recent]) -> Derived:
    """`recent` has the latest episode first."""
    passages, passage_terms = passages_of(source.turn)
    said = retellings.sentences_of(passages, passage_terms)
    retold = retellings.retold_in(source.turn, said, source.heard)
    outline = outline_of(source.turn, retellings.in_own_words(source.turn, passages, retold))
    outline.ended = source.ended
    return Derived(
        terms=terms_of(source),
        passages=passages,
        passage_terms=passage_terms,
        passages_digest=digest(*embedded_text(source, passages)),
        outline=outline,
        episode=episode_of(source.turn, outline, recent),
        retold=retold,
        disputed="" if source.turn.theirs else retellings.disputed_by(source.turn, source.before),
        clues=clues_of(source.turn, outline) | file_clues(source.turn, source.changed),
        statements=stated_in(source.turn),
    )


def derive_each(sources: Sequence[Source]) -> list[Derived]:
    """Each as if it began an episode. `episode_of` tells, once the turns before it are stored."""
    return [derive(source, []) for source in sources]


def terms_of(source: Source) -> list[int]:
    return codes(terms("\n".join(source.text.said + source.text.done)), source.turn.dataset)


def embedded_text(source: Source, passages: list[Passage]) -> list[str]:
    """Each passage, and last a little of what was done, or of what was said if it was all code."""
    done = source.text.done if source.turn.steps else []  # a look says nothing of the subject
    rest = done if passages else source.text.said + done
    return [*(passage.text for passage in passages), "\n".join(rest)[:STEPS_CHARS]]


def outline_turn(source: Source) -> Outline:
    """For a turn that has not been derived yet."""
    return replace(outline_of(source.turn, passages_of(source.turn)[0]), ended=source.ended)


def episode_of(turn: Turn, outline: Outline, recent: Sequence[Recent]) -> int:
    for place, episode in enumerate(recent if turn.kind == "chat" else []):
        if continues(episode.outlines, outline, adjacent=place == 0):
            return episode.key
    return turn.seq


def clues_of(turn: Turn, outline: Outline) -> set[int]:
    # An error is worth knowing in any project.
    keys = {clue("error", turn.dataset, "", m.signature) for m in outline.moves if m.signature}
    if outline.checks:
        keys.add(clue("check", turn.dataset, turn.project))
    changed = {owner_of(path, turn)[0] for path in outline.files}
    pairs = pairs_written(turn.steps)
    for project in changed or {turn.project}:
        keys |= {clue("wrote", turn.dataset, project, pair) for pair in pairs}
        if outline.decision or outline.explains_earlier:
            keys.add(clue("decision", turn.dataset, project))
        if outline.statement:
            keys |= {clue("subject", turn.dataset, project, term) for term in outline.subject}
        if outline.git and outline.git.discards:
            keys.add(clue("discard", turn.dataset, project))
    return keys


def file_clues(turn: Turn, paths: Sequence[str]) -> set[int]:
    """A file is found by the name that its chat had for it, and by its name in its own project."""
    names = (name for path in paths for name in ((turn.project, path), owner_of(path, turn)))
    return {clue("file", turn.dataset, *name) for name in names}


def owner_of(path: str, turn: Turn) -> tuple[str, str]:
    """The project that holds one of a turn's files, and the file's name there."""
    whole = posixpath.join(turn.root, path)
    for tree in sorted(turn.visited, key=lambda tree: -len(tree.root)):
        # A working tree around the chat's own does not hold the chat's files.
        if tree.holds(whole) and (whole == path or len(tree.root) > len(turn.root)):
            return tree.id, tree.relative(whole, "")
    return turn.project, path


def clue(kind: str, dataset: str, project: str = "", value: str = "") -> int:
    return int.from_bytes(digest(kind, dataset, project, value), signed=True)


def digest(*texts: str) -> bytes:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).digest()


THEIR_USER: Final = "teammate"  # who typed in someone else's export
MAX_PASSAGES = 240  # a longer turn keeps its first and last
TERSE_PASSAGES = 6


def occasion_of(saying: Saying) -> str:
    return f"refused {saying.occasion}" if saying.refused else saying.occasion


def passages_of(turn: Turn) -> tuple[list[Passage], list[int]]:
    """The passages, and the codes of their terms, one passage's after another's."""
    said = [("agent" if turn.corrected_by_agent else "user", "correction", turn.correction)]
    said += [(each.speaker, occasion_of(each), each.text) for each in turn.said]
    if turn.theirs:
        said = [(THEIR_USER if by == "user" else by, when, text) for by, when, text in said]
    cut = [
        passage
        for number, (speaker, occasion, text) in enumerate(said)
        for passage in passages_in(text, number, speaker, occasion, turn.kind == "chat")
    ]
    if len(cut) > MAX_PASSAGES:
        del cut[MAX_PASSAGES // 2 : -MAX_PASSAGES // 2]
    found = [term for _, own in cut for term in own]
    return [passage for passage, _ in cut], codes(found, turn.dataset)


def passages_in(
    saying: str, number: int, speaker: str, occasion: str, in_chat: bool
) -> Iterator[tuple[Passage, list[str]]]:
    """Each with its terms. Every judgement of a sentence is made here, and stored with it."""
    said, by_user = prose.sentences(saying), speaker in ("user", THEIR_USER)
    pasted = typed.quoted_among(said, saying) if by_user and in_chat else [s.quoted for s in said]
    is_terse = len(said) <= TERSE_PASSAGES
    terse_foreign = is_terse and not reasons.is_english(" ".join(each.text for each in said))
    for at, ((text, shape, lead, _, command), quoted) in enumerate(zip(said, pasted, strict=True)):
        if MAX_PASSAGES <= at < len(said) - MAX_PASSAGES:
            continue  # it would be dropped anyway
        whole = f"{lead} {text}".strip()
        own = terms(whole)
        reason = round(wording.odds("reason", whole), 2)
        routine = round(wording.odds("routine", whole), 2)
        explains = reasons.is_reason(
            whole if prose.with_list(said, at) == text else whole.removesuffix(":"),
            reason,
            typed=by_user and not quoted,
            remark=occasion == "remark",
            terse_foreign=terse_foreign,
        )
        explains = explains and (by_user or not is_admission(text))
        judged = reason, len(own), routine, quoted, explains, command
        yield Passage(text, lead, shape, speaker, occasion, number, *judged), own
