"""Writes one memory as lines for an agent. Stored text never begins a line, so it forges none."""

import re
from dataclasses import dataclass
from datetime import date

from cognee_memd.base.display import printable
from cognee_memd.base.project import Project
from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.domain.marks import correction_label
from cognee_memd.domain.turns import AGENTS_NOTE, Turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.tracing import Attempt, Fix
from cognee_memd.language.excerpts import best_passage
from cognee_memd.language.reasons import MAX_REASON_CHARS
from cognee_memd.search.query import Hit
from cognee_memd.store.injections import Form

MAX_ID_CHARS = 120
MAX_NAME_CHARS = 40
MAX_FILES = 6
ROOMY = 200
FEW_CHANGES = 2
OPENERS = {"chat": "Asked", "note": "Note", "decision": "Decision record", "commit": "Commit"}
# Our wrapper, and what hosts and models use to mark who is speaking.
MARKUP = re.compile(
    r"(?i)[<＜](?=[\W_]{0,8}(?:cognee|system|user_|assistant\b|human\b|developer\b)|/\w+[-_]|\|)"
)
INVISIBLE = re.compile("[\u200b\u2060\ufeff\U000e0000-\U000e007f]")


@dataclass(eq=False)
class Recollection:
    """One memory chosen for an agent, with the passages to quote from it."""

    source: Episode | RemoteHit
    hits: list[Hit]
    why: str  # it was chosen, for the user to read in the viewer
    label: str = ""  # for the heading: our own words
    form: Form = "full"  # the most that it may be given

    @property
    def episode(self) -> Episode | None:
        """None for a server's memory."""
        return self.source if isinstance(self.source, Episode) else None

    @property
    def id(self) -> str:
        return self.id_of(self.hits[0])

    def id_of(self, hit: Hit) -> str:
        turns = self.episode.turns if self.episode else []
        return next((turn.id for turn in turns if turn.seq == hit.turn), self.source.id)


def plain(text: str, limit: int) -> str:
    line = " ".join(text[: 2 * limit + 100].split())
    if not line.isprintable():
        line = printable(INVISIBLE.sub("", line))
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return MARKUP.sub("&lt;", line) if "<" in line or "＜" in line else line


def quoted(text: str, limit: int) -> str:
    return f"“{plain(text, limit)}”"


def day(time: float) -> str:
    """As on the user's own calendar."""
    return date.fromtimestamp(time).isoformat()


def tag(id: str) -> str:
    return f"[{plain(id, MAX_ID_CHARS)}]"


def opener(turn: Turn) -> str:
    return "Agent's note" if turn.host == AGENTS_NOTE else OPENERS[turn.kind]


def heading(item: Recollection, here: Project, full: bool) -> list[str]:
    """The source, and whatever the reader must know before trusting the rest."""
    title, episode = tag(item.id), item.source
    if isinstance(episode, RemoteHit):
        return [f"{title} {server_source(episode)}"]
    first = episode.first
    name = plain(first.project_name, MAX_NAME_CHARS)
    if first.project != here.id and name:
        same_name = name == here.name and first.root
        project = f"other project {plain(first.root[-80:], 80) if same_name else name}"
    else:
        project = f"project {name}" if full and name else ""
    source = [
        day(first.time),
        plain(first.host, MAX_NAME_CHARS) if full else "",
        project,
        f"branch {plain(first.branch, MAX_NAME_CHARS)}" if full and first.branch else "",
        "a teammate's, not your user's" if first.theirs else "",
        "pinned" if episode.pinned else "",
        item.label,
    ]
    lines = [f"{title} {', '.join(filter(None, [*source, verdict(episode)]))}"]
    if why := episode.standing.why:
        lines.append(f"Why {tag(episode.standing.by)}: {quoted(why, 400 if full else 200)}")
    if episode.correction:
        label = correction_label(episode.marks.corrected_by_agent)
        lines.append(f"{label}: {quoted(episode.correction, 400 if full else 200)}")
    return lines


def labels_in(text: str, item: Recollection) -> list[str]:
    """Which of our own warnings and marks `text` gives this memory. They hold no captured word."""
    if (episode := item.episode) is None:
        return ["server"]
    own = "\n".join(line.partition("“")[0] for line in text.splitlines())
    standing = episode.standing
    labels = {
        "other project": ", other project " in own,
        "pinned": episode.pinned,
        item.label: bool(item.label),
        standing.label: not standing.holds,
        correction_label(episode.marks.corrected_by_agent).lower(): bool(episode.correction),
        "files changed since": "(changed since)" in own,
        "files gone since": "(gone since)" in own,
    }
    return [label for label, is_given in labels.items() if is_given]


def verdict(episode: Episode) -> str:
    """Its standing, unless it simply holds."""
    standing, later = episode.standing, episode.successor
    if standing.holds:
        return ""
    text = standing.label.upper() if episode.replaced else standing.label
    if standing.state == "replaced" and standing.by:
        text += f" on {day(later.first.time)}" if later else ""
        text += f" by {tag(standing.by)}"
    return f"{text}: {standing.note}" if standing.note else text


def server_source(hit: RemoteHit) -> str:
    parts = [day(hit.time) if hit.time else "", hit.project and f"project {hit.project}", "server"]
    return ", ".join(plain(part, 2 * MAX_NAME_CHARS) for part in parts if part)


def short(item: Recollection, here: Project, query: str, width: int) -> str:
    lines = heading(item, here, full=False)
    for hit in item.hits:
        prefix = "" if hit is item.hits[0] else f"{tag(item.id_of(hit))} "
        lines.append(f"{prefix}{quoted(excerpt(hit.text, query, width), width)}")
    if item.episode and (stale := [file for file in item.episode.files if file.state]):
        states = (f"{plain(file.path, 60)} ({file.state} since)" for file in stale[:2])
        lines.append(f"Files: {', '.join(states)}")
    return "\n  ".join(lines)


def excerpt(passage: str, query: str, width: int) -> str:
    """The best sentence and what follows it, so that a short best sentence wastes no room."""
    passage = " ".join(passage.split())
    if len(passage) <= width or not query:
        return passage
    start = passage.find(best_passage(passage, query, width))
    if start > (latest := len(passage) - width):
        start = passage.find(" ", latest, start) + 1 or start
    return passage[max(start, 0) :]


def full(item: Recollection, here: Project, query: str, width: int) -> str:
    """The whole episode, with each quotation cut to about `width`."""
    if (episode := item.episode) is None:
        return short(item, here, query, 2 * width)
    lines: list[str] = []
    stated = [plain(reason.text, MAX_REASON_CHARS) for reason in episode.reasons[:3]]

    def quote(label: str, text: str, limit: int = width) -> None:
        if text and not is_quoted(text, lines):
            said = quoted(text, limit)
            explains = any(reason in said for reason in stated)
            lines.append(f"{label}, with the reason: {said}" if explains else f"{label}: {said}")

    quote(opener(episode.first), episode.trigger)
    lines += story(episode, width)
    for turn, outline in list(zip(episode.turns, episode.outlines, strict=True))[1:][-3:]:
        if outline.subject:
            quote("Then", turn.prompt, width * 2 // 3)
    quote("Answer", episode.outcome)
    for reason in episode.reasons[: 3 if width > ROOMY else 2]:
        if not is_quoted(reason.text, lines):
            lines.append(f"Reason ({reason.by}): {quoted(reason.text, MAX_REASON_CHARS)}")
    if episode.files:
        lines.append(f"Files: {file_list(episode)}")
    if len(episode.turns) > 1:
        lines.append(f"Turns: {' '.join(tag(turn.id) for turn in episode.turns)}")
    return "\n  ".join([*heading(item, here, full=True), *lines])


def is_quoted(text: str, lines: list[str]) -> bool:
    wanted = plain(text, 1_000).strip(" …—")
    return wanted in "\n".join(lines)


def story(episode: Episode, width: int) -> list[str]:
    """The first failure and the last ones, then what fixed them."""
    attempts, most = episode.attempts, 4 if width > ROOMY else 3
    shown = attempts if len(attempts) <= most else attempts[:1] + attempts[1 - most :]
    lines = [failure(attempt, width) for attempt in shown]
    lines += [remedy(fix, width) for fix in episode.fixes[-2:]]
    if attempts and not episode.fixes:
        lines.append("No fix was recorded.")
    if 0 < len(episode.changes) <= FEW_CHANGES:  # more would be scraps of a diff
        lines.append(f"Changed: {quoted('; '.join(episode.changes), width * 2 // 3)}")
    return lines


def failure(attempt: Attempt, width: int) -> str:
    tried = f"Tried {quoted('; '.join(attempt.tried), width // 2 + 20)}. " if attempt.tried else ""
    error = quoted(attempt.error, width // 2 + 60)
    if not attempt.command:
        return f"{tried}Failed, said the user: {error}"
    return f"{tried}Failed: `{plain(attempt.command, width // 2)}` → {error}"


def remedy(fix: Fix, width: int) -> str:
    changes = quoted("; ".join(fix.changes), width + 40)
    passed = f"`{plain(fix.passed, width // 2)}`"
    if not fix.passed:
        return f"Last change, not confirmed by a rerun: {changes}"
    return f"Fixed by {changes}; then {passed} passed" if fix.changes else f"Then {passed} passed"


def file_list(episode: Episode) -> str:
    names = [
        plain(file.path, 80) + (f" ({file.state} since)" if file.state else "")
        for file in episode.files[:MAX_FILES]
    ]
    more = len(episode.files) - MAX_FILES
    return ", ".join(names) + (f" and {more} more" if more > 0 else "")
