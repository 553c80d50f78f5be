"""Where lessons and episodes meet: the user's choices and notes are both, with one standing."""

from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.lessons import CHOICE, Lesson, Quote
from cognee_memd.domain.marks import Marks, Standing, joined
from cognee_memd.domain.rules import State
from cognee_memd.domain.turns import AGENTS_NOTE, RULE_FILES, Turn
from cognee_memd.episodes.episode import Episode, Story
from cognee_memd.episodes.forgetting import sentences_in
from cognee_memd.episodes.standing import same_words
from cognee_memd.store import lessons

STATES: dict[str, State] = {
    "stands": "in force",
    "replaced": "replaced",
    "disputed": "suggested",
    "elsewhere": "suggested",
}


def deciding_turn(story: Story) -> Turn:
    return next((turn for turn, outline in reversed(story.told) if outline.decision), story.first)


def is_choice(story: Story) -> bool:
    """A saved note, or a choice that the user worded."""
    is_worded = deciding_turn(story).kind == "chat" and story.decided_by == "user"
    return is_worded or (story.first.kind == "note" and story.first.host != RULE_FILES)


def choice_in(episode: Episode) -> Lesson | None:
    if not is_choice(episode):
        return None
    turn, marks, is_note = deciding_turn(episode), episode.marks, episode.first.kind == "note"
    said = turn.prompt if is_note else episode.decision
    reason = "" if marks.correction or episode.decision_reason in said else episode.decision_reason
    by_agent = marks.corrected_by_agent if marks.correction else turn.host == AGENTS_NOTE
    return Lesson(
        id=turn.id if is_note else turn.id + CHOICE,
        kind="decision",
        statement=marks.correction or said,
        reason=reason,
        quotes=[Quote(turn.id, "agent" if turn.host == AGENTS_NOTE else "user", said)],
        weight=3 if marks.pinned else 2 if is_note or episode.decision_reason else 1,
        files=[file.path for file in episode.files],
        state=STATES.get(episode.standing.state, "retired"),
        writer="agent" if by_agent else "user" if is_note or marks.correction else "code",
        author="a teammate" * turn.theirs,
        pinned=marks.pinned,
        confirmed=marks.pinned or bool(marks.correction) or (is_note and not by_agent),
        replaced_by=episode.standing.by * (episode.standing.state == "replaced"),
        session=turn.session,
        time=turn.time,
        changed=turn.time,
        gone=bool(episode.files) and all(file.state == "gone" for file in episode.files),
    )


def states_decision(lesson: Lesson, story: Story) -> bool:
    """Whether the lesson is the story's decision, in other words or the same."""
    turn = deciding_turn(story).id
    if story.first.kind == "note":
        return turn in lesson.turns
    return lesson.kind == "decision" and any(
        quote.turn == turn and same_words(quote.text, story.decision) for quote in lesson.quotes
    )


def with_lessons(db: Connection, story: Story) -> Story:
    """With the marks on the lessons that quote it. Each reaches only the words that it quotes."""
    seqs = [turn.seq for turn in story.turns]
    marks, ended, succeeded_by = [story.marks], lessons.ended_rules(db, seqs), ""
    for lesson in lessons.quoting(db, seqs):
        if states_decision(lesson, story):
            marks.append(marks_on(lesson))
            succeeded_by = succeeded_by or lesson.replaced_by
        elif lesson.corrected or (lesson.ended and lessons.has_held(db, lesson, story.first)):
            ended += [quote.text for quote in lesson.quotes]
    if len(marks) == 1 and not ended:
        return story
    withdrawn = tuple(
        sentence
        for turn in story.turns
        for saying in turn.said
        for sentence in sentences_in(saying.text)
        if any(same_words(sentence, each) for each in ended)
        and not same_words(sentence, story.decision)
    )
    whole = replace(joined(marks), source=story.marks.source)
    return replace(story, marks=replace(whole, withdrawn=withdrawn, succeeded_by=succeeded_by))


def marks_on(lesson: Lesson) -> Marks:
    return Marks(
        retired=lesson.ended,
        replaced_by=lesson.replaced_by * lesson.ended,
        correction=lesson.statement * lesson.corrected,
        corrected=lesson.changed * lesson.corrected,
        corrected_by_agent=lesson.corrected and lesson.writer == "agent",
    )


def standing_of(lesson: Lesson) -> Standing:
    if lesson.state == "replaced":
        return Standing("replaced", "user" if lesson.ended else "lesson", by=lesson.replaced_by)
    if lesson.state == "retired":
        return Standing("retired", "user" if lesson.ended else "lesson")
    return Standing("stands", "user" if lesson.pinned else "")


def without_withdrawn(story: Story) -> Story:
    """For a chat, which would take the words behind a retired or corrected lesson to hold."""
    if not story.marks.withdrawn:
        return story
    reasons = [each for each in story.reasons if still_said(each.text, story) == each.text]
    trigger, outcome = (still_said(text, story) for text in (story.trigger, story.outcome))
    return replace(story, trigger=trigger, outcome=outcome, reasons=reasons)


def still_said(text: str, story: Story | None) -> str:
    """A story that is itself marked is handed over with that mark, and keeps its words."""
    for sentence in story.marks.withdrawn if story and not story.marks.casts_doubt else ():
        text = text.replace(sentence, "…")
    return text
