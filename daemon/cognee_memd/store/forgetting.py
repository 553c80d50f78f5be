"""Cuts forgotten words out of later turns, and out of the database's copies, the spool and logs."""

import math
import mmap
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.forgetting import (
    Asked,
    Likeness,
    Wording,
    asked_in,
    sentences_in,
    spoken,
    traces_of,
    without,
)
from cognee_memd.episodes.retellings import has_changed_files
from cognee_memd.episodes.standing import same_words
from cognee_memd.language.demands import subject
from cognee_memd.language.terms import codes, terms
from cognee_memd.store import (
    curate,
    derivations,
    index,
    lesson_marks,
    lessons,
    marks,
    outbox,
    salvage,
    statements,
    turns,
)
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.episodes import as_json, with_ids
from cognee_memd.store.injections import IS_MEMORY

# Table, the column that names the turn, and the columns of text.
SOURCES = (
    ("turns", "seq", ("prompt", "answer", "correction")),
    ("sayings", "turn", ("text",)),
    ("steps", "turn", ("input", "output")),
    ("rule_marks", "turn", ("text",)),
    ("proposals", "turn", ("text",)),
)
DERIVED = ("turn_passages", "passage_vectors", "statements", "outlines", "clues")
COMMON_IN = 3  # turns, that have a term and do not repeat the memory
MAX_SCANNED_FOR = 20  # sentences; the index finds the others


class Repeats(NamedTuple):
    cuts: dict[int, set[str]]  # by turn, the words that go
    alike: set[int]  # turns that may have said much the same on their own, and keep it
    doubted: set[int]  # turns that a mark on a forgotten one holds for
    traces: set[str]  # to look for in other files
    lessons: set[tuple[str, str]]  # those that go too, by id and dataset


def find(db: Connection, seqs: Sequence[int], named: Sequence[tuple[Lesson, str]] = ()) -> Repeats:
    """For these turns, and for these lessons, each with its dataset. Their turns stay."""
    found, doomed = Repeats({}, set(), set(), set(), set()), set(seqs)
    add_repeats(db, found, turns.load(db, seqs), doomed)
    for turn in turns.load_bare(db, [*seqs, *found.cuts]):
        pieces = found.cuts.get(turn.seq, set())
        found.lessons.update(
            (lesson.id, turn.dataset)
            for lesson in lessons.quoting(db, [turn.seq])
            if turn.seq in doomed or any(quoted(db, lesson, turn, piece) for piece in pieces)
        )
    add_unquoted(db, found, doomed)
    if named:
        add_words_of(db, found, named, doomed)
    for id, dataset in found.lessons:
        for version in lessons.history(db, id, dataset):
            found.traces.update(traces_of([version.statement, version.reason]))
    found.traces.update(traces_of(piece for cut in found.cuts.values() for piece in cut))
    return found


def outermost(pieces: set[str]) -> list[str]:
    return sorted(one for one in pieces if not any(one in other for other in pieces - {one}))


def quoted(db: Connection, lesson: Lesson, turn: Turn, words: str) -> bool:
    versions = lessons.history(db, lesson.id, turn.dataset)
    return any(q.turn == turn.id and same_words(q.text, words) for v in versions for q in v.quotes)


def add_unquoted(db: Connection, found: Repeats, doomed: set[int]) -> None:
    """A lesson's writer saw the whole chat, and may have drawn on a turn without quoting it."""
    chats: dict[tuple[int, str], list[tuple[float, frozenset[str]]]] = {}
    for turn in turns.load(db, [*doomed, *found.cuts]):
        lost = subject("\n".join(texts_of(turn) if turn.seq in doomed else found.cuts[turn.seq]))
        chats.setdefault((turn.session_seq, turn.dataset), []).append((turn.time, lost))
    for (session, dataset), losses in chats.items():
        for id in lessons.of_chat(db, session):
            if (id, dataset) not in found.lessons:
                since = unquoted_terms(db, lessons.history(db, id, dataset), dataset, found.cuts)
                if any(since[t] >= time for time, lost in losses for t in lost & since.keys()):
                    found.lessons.add((id, dataset))


def unquoted_terms(
    db: Connection, versions: list[Lesson], dataset: str, cuts: dict[int, set[str]]
) -> dict[str, float]:
    """A lesson's terms that its own turns will lack, each with when it was first written."""
    since: dict[str, float] = {}
    for each in versions:
        for term in terms("\n".join([each.statement, each.reason, *each.when, *each.files])):
            since.setdefault(term, each.changed or math.inf)
    ids = [id for each in versions for id in each.turns]
    for turn in turns.load(db, with_ids(db, dataset, ids)):
        # The call that saved the lesson does not bear it out.
        steps = [s for s in turn.steps if not any(v.statement in s.input for v in versions)]
        text = "\n".join(texts_of(replace(turn, steps=steps)))
        for term in terms(without(text, cuts[turn.seq]) if turn.seq in cuts else text):
            since.pop(term, None)
    return since


def texts_of(turn: Turn) -> list[str]:
    done = (text for step in turn.steps for text in (step.input, step.output, *step.files))
    return [*spoken(turn), *done]


def add_words_of(
    db: Connection, found: Repeats, named: Sequence[tuple[Lesson, str]], doomed: set[int]
) -> None:
    """The words behind a lesson go with it, or it would be learned again."""
    for lesson, dataset in named:
        found.lessons.add((lesson.id, dataset))
        versions = [lesson, *lessons.history(db, lesson.id, dataset)]
        quotes = {quote for each in versions for quote in each.quotes}
        for turn in turns.load(db, with_ids(db, dataset, [quote.turn for quote in quotes])):
            stated = statements.of_turn(db, turn.seq)
            own = [quote.text for quote in quotes if quote.turn == turn.id]
            own += [each.text for each in stated if each.id in (lesson.id, *lesson.stands_for)]
            texts = [*spoken(turn), *(step.output for step in turn.steps if not step.ok)]
            pieces = {piece for words in own for text in texts for piece in as_said(words, text)}
            if turn.seq not in doomed and pieces:
                found.cuts.setdefault(turn.seq, set()).update(pieces)
                prompt = "\n".join(pieces)
                alone = replace(turn, prompt=prompt, answer="", correction="", sayings=[], steps=[])
                add_repeats(db, found._replace(doubted=set()), [alone], doomed)
                # Without its full stop, the next sentence would no longer be one of its own.
                found.cuts[turn.seq] = {each.rstrip(".!?") or each for each in found.cuts[turn.seq]}
    for turn in turns.load_bare(db, list(found.cuts)):
        pieces = found.cuts[turn.seq]
        for other in lessons.quoting(db, [turn.seq]):
            left = {term for q in other.quotes for term in terms(without(q.text, pieces))}
            lost = {term for q in other.quotes for term in terms(q.text)} - left
            about = set(terms(other.statement))
            if lost and len(about & lost) >= len(about & left):  # it says the same thing
                found.lessons.add((other.id, turn.dataset))


def as_said(words: str, text: str) -> list[str]:
    """A quotation may differ from its source in spacing, case and Markdown."""
    if words in text:
        return [words]
    return [sentence for sentence in sentences_in(text) if same_words(sentence, words)]


def add_repeats(db: Connection, found: Repeats, memories: list[Turn], doomed: set[int]) -> None:
    # The index lacks the middle of long texts.
    stated = {sentence for memory in memories for sentence in Wording(memory).sentences}
    quoting = set(holding(db, sorted(stated, key=len)[-MAX_SCANNED_FOR:]))
    for memory in memories:
        others = turns.load(db, sorted((candidates(db, memory) | quoting) - doomed))
        # What it had from a turn that stays is that turn's to keep.
        before = [text for turn in others if turn.time < memory.time for text in spoken(turn)]
        before += [
            sentence
            for id, sentences in memory.retold.items()
            if turns.find(db, id, memory.dataset) not in (None, *doomed)
            for sentence in sentences
        ]
        whole, own = Wording(memory), Wording(memory, before)
        retellers = retellers_of(db, memory)
        cuts: list[tuple[Turn, Likeness, set[str], set[str]]] = []
        for turn in others:
            is_later = turn.time >= memory.time and turn.dataset == memory.dataset
            likeness = likeness_for(db, turn, memory, turn.seq in retellers)
            alike = repeated(turn, whole, Likeness.RESTATED if is_later else Likeness.SENTENCE)
            may_repeat = is_later and (alike or likeness > Likeness.RESTATED)
            cut = repeated(turn, own, likeness) if may_repeat else set()
            cuts.append((turn, likeness, cut, alike))
        # Where nothing shows that the agent heard it, its stock sentences are its own.
        informed = retellers | hearers_of(db, memory)
        apart = Wording(memory, before, common_terms(db, memory, {t.seq: c for t, _, c, _ in cuts}))
        for turn, likeness, cut, alike in cuts:
            if cut and turn.seq not in informed and likeness < Likeness.CREDITED:
                cut = repeated(turn, apart, likeness)
            if cut:
                found.cuts.setdefault(turn.seq, set()).update(cut)
            if alike - cut:
                found.alike.add(turn.seq)
        found.doubted.update(doubted_with(db, memory, retellers) - doomed)
        done = [text for step in memory.steps for text in (step.input, step.output)]
        found.traces.update(traces_of(spoken(memory)), *map(sentences_in, done))


def candidates(db: Connection, memory: Turn) -> set[int]:
    """The turns that have its words, could have heard it, or are not indexed yet."""
    wording = Wording(memory)
    rows = db.execute(
        "SELECT seq FROM turns INDEXED BY turns_open WHERE NOT closed"
        " UNION SELECT turn FROM derivations WHERE urgency > 0 AND time >= ?"
        " AND (urgency > ? OR turn NOT IN (SELECT turn FROM indexed_turns))",
        (memory.time, Urgency.BACKLOG),
    ).fetchall()
    phrases = (frozenset(term for word in each for term in word) for each in wording.phrases)
    for wanted in {*wording.term_sets, *phrases}:
        tokens = index.tokens(codes(wanted, memory.dataset))
        rows += db.execute("SELECT rowid FROM keywords WHERE keywords MATCH ?", (tokens,))
    return {seq for (seq,) in rows} | retellers_of(db, memory) | hearers_of(db, memory)


def hearers_of(db: Connection, memory: Turn) -> set[int]:
    """The rest of its own chat, and the chats that were handed it."""
    rows = db.execute(
        "SELECT seq FROM turns WHERE session = ? AND time >= ?"
        " UNION SELECT t.seq FROM injected AS m JOIN injections AS i ON i.seq = injection"
        f" JOIN turns AS t ON t.session = i.session WHERE m.turn = ? AND {IS_MEMORY}",
        (memory.session_seq, memory.time, memory.seq),
    )
    return {seq for (seq,) in rows}


def common_terms(db: Connection, memory: Turn, cuts: dict[int, set[str]]) -> set[str]:
    """Of the words that seem to be repeated, those that other chats use for other things too."""
    pieces = "\n".join(piece for cut in cuts.values() for piece in cut)
    repeating = as_json([seq for seq, cut in cuts.items() if cut])
    query = (
        "SELECT count(*) FROM (SELECT 1 FROM keywords CROSS JOIN turns ON seq = keywords.rowid"
        " WHERE keywords MATCH ? AND session != ? AND seq NOT IN (SELECT value FROM json_each(?))"
        f" LIMIT {COMMON_IN})"
    )

    def uses(term: str) -> int:
        token = index.tokens(codes([term], memory.dataset))
        return int(db.execute(query, (token, memory.session_seq, repeating)).fetchone()[0])

    shared = set(terms(pieces)) & set(terms("\n".join(spoken(memory))))
    return {term for term in shared if uses(term) == COMMON_IN}


def holding(db: Connection, texts: Sequence[str]) -> Iterator[int]:
    for table, turn, columns in SOURCES if texts else ():
        tests = [f"instr({column}, :t{n})" for column in columns for n in range(len(texts))]
        query = f"SELECT {turn} FROM {table} WHERE {' OR '.join(tests)}"
        yield from (seq for (seq,) in db.execute(query, {f"t{n}": t for n, t in enumerate(texts)}))


def not_held(db: Connection, texts: Iterable[str]) -> set[str]:
    return {text for text in texts if not any(holding(db, [text]))}


def retellers_of(db: Connection, memory: Turn) -> set[int]:
    """With the copies of copies."""
    found: set[int] = set()
    while more := set(marks.retellers(db, [memory.seq, *found])) - found:
        found |= more
    return found


def likeness_for(db: Connection, turn: Turn, memory: Turn, retells: bool) -> Likeness:
    query = "SELECT 1 FROM credits WHERE turn = ? AND memory = ?"
    if db.execute(query, (turn.seq, memory.id)).fetchone():
        return Likeness.CREDITED
    if retells:
        return Likeness.RESTATED
    if has_changed_files(turn):  # reports of like work are alike
        return Likeness.SENTENCE
    return Likeness.RESTATED if turn.session_seq == memory.session_seq else Likeness.PHRASE


def repeated(turn: Turn, wording: Wording, likeness: Likeness) -> set[str]:
    users = [turn.correction, *(each.text for each in turn.said if each.speaker == "user")]
    agents = [each.text for each in turn.said if each.speaker != "user"]
    typed = "\n".join(users)
    found = set(wording.repeated_in(typed, Likeness.SENTENCE, Asked()))
    asked = asked_in(without(typed, found))
    found.update(wording.repeated_in("\n".join(agents), likeness, asked))
    for step in turn.steps:
        found.update(wording.quoted_in(step.input), wording.quoted_in(step.output))
    return found


def doubted_with(db: Connection, memory: Turn, retellers: set[int]) -> set[int]:
    found = {seq for seq in retellers if curate.in_force(db, seq).source == memory.id}
    if memory.marks.casts_doubt:
        found.update(marks.episode_turns(db, memory.seq))
    return found


def retire(db: Connection, seqs: Iterable[int], time: float) -> None:
    """The mark goes with its turn. What it held for must not come back as true."""
    for seq in seqs:
        if db.execute("UPDATE turns SET replaced = 1 WHERE seq = ?", (seq,)).rowcount:
            marks.publish(db, seq, time)


def cut(db: Connection, seq: int, pieces: set[str]) -> None:
    """The rest of the turn stays. It is derived again, and a server is sent it afresh."""
    for turn in turns.load(db, [seq], with_steps=False):
        outbox.note_forgotten(db, seq)
        db.create_function("cut", 1, lambda text: without(text, pieces))
        for table, key, columns in SOURCES:
            changes = ", ".join(f"{column} = cut({column})" for column in columns)
            db.execute(f"UPDATE {table} SET {changes} WHERE {key} = ?", (seq,))
        for id, sentences in turn.retold.items():
            kept = [each for each in sentences if without(each, pieces) == each]
            query = "UPDATE retellings SET sentences = ? WHERE turn = ? AND memory = ?"
            db.execute(query, (msgspec.json.encode(kept).decode(), seq, id))
        lessons.cut(db, seq, lambda text: without(text, pieces))
        index.unindex_turn(db, seq)
        for table in DERIVED:
            db.execute(f"DELETE FROM {table} WHERE turn = ?", (seq,))
        if db.execute("SELECT closed FROM turns WHERE seq = ?", (seq,)).fetchone()[0]:
            derivations.queue(db, seq, Urgency.FRESH)


def drop_lessons(
    db: Connection, doomed: set[tuple[str, str]], named: Sequence[tuple[Lesson, str]], time: float
) -> None:
    lesson_marks.delete(db, sorted(doomed), time)
    for lesson, dataset in named:
        for id in (lesson.id, *lesson.stands_for):
            query = "DELETE FROM rule_marks WHERE id = ? AND turn = ?"
            db.execute(query, (id, statements.turn_stating(db, id, dataset)))
            db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?, ?)", (id, dataset, time))


def ids_of(db: Connection, seqs: Iterable[int]) -> list[str]:
    query = "SELECT id FROM turns WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY time"
    return [id for (id,) in db.execute(query, (as_json(list(seqs)),))]


def known(db: Connection) -> set[tuple[str, str]]:
    query = "SELECT id, dataset FROM turns UNION ALL SELECT id, dataset FROM forgotten"
    return {(id, dataset) for id, dataset in db.execute(query)}


FEWEST_BYTES = 12  # anything shorter is found by chance
MAX_UNSIFTED = 200
WORD = re.compile(rb"[A-Za-z]{3,}")
SMALLEST_PAGE, LINK_BYTES = 512, 4  # a long row goes on in another page, after that page's link


def spare_candidates(database: Path) -> list[Path]:
    recovered = filter(salvage.was_recovered_whole, salvage.damaged_copies(database))
    return [*database.parent.glob(f"{database.name}.format-*.bak"), *recovered]


def drop_if_spare(copy: Path, known: set[tuple[str, str]]) -> None:
    """Delete a copy of the database, unless it holds a turn that the database does not know."""
    with suppress(OSError, *salvage.UNREADABLE):  # then it is searched like any other file
        with closing(sqlite3.connect(f"{copy.absolute().as_uri()}?immutable=1", uri=True)) as db:
            db.execute("PRAGMA writable_schema = ON")
            is_spare = known.issuperset(db.execute("SELECT id, dataset FROM turns NOT INDEXED"))
        if is_spare:
            for file in (copy, *copy.parent.glob(f"{copy.name}[-.]*")):
                file.unlink()


def files_in(folders: Iterable[Path], but: set[Path]) -> Iterator[Path]:
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if Path(folder, name) not in but]
            for file in (Path(folder, name) for name in names):
                if file not in but and file.is_file() and not file.is_symlink():
                    yield file


def found_in(file: Path, texts: set[str]) -> set[str]:
    with (
        suppress(FileNotFoundError, ValueError),  # it has gone, or is empty
        file.open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return {text for text in likely_in(data, texts) if any(spans_of(text, data))}
    return set()


def likely_in(data: mmap.mmap, texts: set[str]) -> Iterable[str]:
    """Each search reads the whole file, so many texts are first sifted by their words."""
    if len(texts) <= MAX_UNSIFTED:
        return texts
    present = {word[0] for word in WORD.finditer(data)}

    def is_likely(text: str) -> bool:
        missing = [word for word in WORD.findall(text.encode())[1:-1] if word not in present]
        return len(missing) <= 1  # a page may end inside one

    return filter(is_likely, texts)


def blank(file: Path, texts: Iterable[str]) -> None:
    """Write spaces over the text. All else in the file keeps its place, and can still be read."""
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as data:
        for start, end in [span for text in texts for span in spans_of(text, data)]:
            data[start:end] = b" " * (end - start)
        data.flush()


def spans_of(text: str, data: mmap.mmap) -> Iterator[tuple[int, int]]:
    for wanted in {text.encode(), msgspec.json.encode(text)[1:-1]}:
        if len(wanted) >= FEWEST_BYTES:
            yield from ((at, at + len(wanted)) for at in places(wanted, data))
            yield from split_spans(wanted, data)


def split_spans(wanted: bytes, data: mmap.mmap) -> Iterator[tuple[int, int]]:
    """Where a page ends inside the text. One of its halves is then whole."""
    half, cuts = len(wanted) // 2, set[int]()
    for at in places(wanted[:half], data):
        there = data[at : at + len(wanted)]
        same = next((n for n, byte in enumerate(there) if byte != wanted[n]), len(there))
        cuts.update(range(max(half, same - 1), min(same + 1, len(wanted))))
    for at in places(wanted[half:], data):
        cuts.add(half - (at - LINK_BYTES) % SMALLEST_PAGE)
    for cut in (cut for cut in cuts if cut > 0):
        head, tail = wanted[:cut], wanted[cut:]
        for at in places(tail, data):
            if at % SMALLEST_PAGE == LINK_BYTES:
                page = at - LINK_BYTES
                for start in places(head, data):
                    if leads_to(page, start + cut, data):
                        yield from ((start, start + cut), (at, at + len(tail)))


def leads_to(page: int, end: int, data: mmap.mmap) -> bool:
    """Whether the text that stops at `end` goes on in the page at this offset."""
    size = int.from_bytes(data[16:18])
    size = size if size >= SMALLEST_PAGE and size.bit_count() == 1 else 4096
    link = (page // size + 1).to_bytes(LINK_BYTES)
    at = end if end % size else end - size  # after a row's first part, or at its page's start
    return data[at : at + LINK_BYTES] == link


def places(wanted: bytes, data: mmap.mmap) -> Iterator[int]:
    at = -1
    while (at := data.find(wanted, at + 1)) >= 0:
        yield at
