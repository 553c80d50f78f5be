"""Writes decisions as Markdown records in which captured text stays text.

It touches only files that are ours: the first line holds the checksum of the rest, and every
memory in it is one that this store has or has forgotten. So a teammate's record, or an edited
one, is safe.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, unquote

from cognee_memd.base.display import one_line
from cognee_memd.base.files import replace
from cognee_memd.domain.export_lines import RECORD_HEADER, moment
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import make_id
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.language.reasons import without_emphasis

SHARED = "shared"  # the host of a record that came from a teammate's export
TITLE_CHARS = 100
TEXT_CHARS = 4_000
WORD = re.compile(r"(?:`[^`]{1,200}`|\S)+")
CODE_SPAN = re.compile(r"[(\"']*`[^`<]+`[\w)\"',.;:?]*")
# Renderers make links of these unasked, whatever is escaped.
ADDRESS = re.compile(r"://|www\.|\S@\S", re.IGNORECASE)
MARKUP = re.compile(r"[\\`*\[\]~|$#{]|(?<![^\W_])_|_(?![^\W_])")
BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=[-+=\s]|$)")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
FILE_NAMES = f"????-??-??-*-{'[0-9a-f]' * 6}.md"
SLUG_WORDS = 8
SLUG_CHARS = 60
ID_COMMENT = re.compile(r"^<!-- memory (\S+)(?: lesson (\S+))? -->$", re.MULTILINE)

Decision = EpisodeJson | Lesson


def text(captured: str, limit: int = TEXT_CHARS) -> str:
    def escape(match: re.Match[str]) -> str:
        word = match[0]
        if ADDRESS.search(word):
            return code(word.replace("`", ""))
        if CODE_SPAN.fullmatch(word):
            return word
        return MARKUP.sub(r"\\\g<0>", word).translate(ENTITIES)

    return BLOCK_START.sub(r"\1\\\2", WORD.sub(escape, one_line(captured, limit)))


def prose(captured: str) -> str:
    return text(without_emphasis(captured))


def code(captured: str) -> str:
    line = one_line(captured, TEXT_CHARS)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def title_of(decision: Decision) -> str:
    if isinstance(decision, Lesson):
        return without_emphasis(decision.statement).removesuffix(".")
    return decision.title or decision.id


def time_of(decision: Decision) -> datetime:
    if isinstance(decision, Lesson):
        return moment(decision.time)
    return datetime.fromisoformat(decision.time)


def day_of(decision: Decision) -> str:
    return time_of(decision).astimezone().date().isoformat()


def id_comment(decision: Decision) -> str:
    """A lesson leaves no tombstone, so its first turn is what shows that a record is ours."""
    ids = [decision.turns[0], decision.id] if isinstance(decision, Lesson) else [decision.id]
    return f"<!-- memory {' lesson '.join(quote(id).replace('-', '%2D') for id in ids)} -->"


def record(decision: Decision, level: int = 1) -> str:
    """Nothing in it depends on the clock, or on changes to its files that leave it standing."""
    if isinstance(decision, Lesson):
        listed, told, width = lesson_facts(decision), lesson_sections(decision), TEXT_CHARS
    else:
        listed, told, width = facts(decision), sections(decision), TITLE_CHARS
    parts = [f"{'#' * level} {text(title_of(decision), width)}", id_comment(decision)]
    parts.append("\n".join(f"- {name}: {value}" for name, value in listed))
    for heading, lines in told.items():
        if lines:
            parts += [f"{'#' * (level + 1)} {heading}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def document(project: str, decisions: list[Decision]) -> str:
    records = [record(decision, level=2) for decision in decisions]
    return "\n".join([f"# Decisions in {text(project)}\n", *records])


def lesson_facts(lesson: Lesson) -> Iterator[tuple[str, str]]:
    yield "Date", day_of(lesson)
    if lesson.state == "in force":
        yield "Status", "stands, pinned" if lesson.pinned else "stands"
    else:
        yield "Status", lesson.state + f" by {code(lesson.replaced_by)}" * bool(lesson.replaced_by)
    by_model = lesson.writer in ("agent", "reader") and not lesson.corrected
    worded = ", worded by a model" * by_model
    yield "Source", f"lesson {code(lesson.id)}{worded}; {', '.join(map(code, lesson.turns))}"


def lesson_sections(lesson: Lesson) -> dict[str, list[str]]:
    return {
        "Why": [f"- {prose(lesson.reason)}"] if lesson.reason else [],
        "What was said": [f"- {prose(each.text)} ({text(each.speaker)})" for each in lesson.quotes],
        "Files": [f"- {code(path)}" for path in lesson.files],
    }


def facts(episode: EpisodeJson) -> Iterator[tuple[str, str]]:
    yield "Date", day_of(episode)
    yield "Status", status_of(episode)
    branch = f", on branch {code(episode.branch)}" if episode.branch else ""
    yield "Source", f"{text(episode.host)}{branch}; {', '.join(map(code, episode.turns))}"


def status_of(episode: EpisodeJson) -> str:
    standing = episode.standing
    if standing.holds:
        return "stands, pinned" if episode.pinned else "stands"
    by = f" by {code(standing.by)}" if standing.state == "replaced" and standing.by else ""
    return standing.label + by + (f" ({text(standing.note)})" if standing.note else "")


def sections(episode: EpisodeJson) -> dict[str, list[str]]:
    def quoted(captured: str) -> list[str]:
        return [f"> {prose(captured)}"] if captured.strip() else []

    def joined(*parts: str) -> str:
        return "- " + "; ".join(filter(None, parts))

    # An agent explains much else on the way, which is not why this was decided.
    own = [each for each in episode.reasons if each.text == episode.decision_reason]
    given = own[:1] + [each for each in episode.reasons if each.by != "agent" and each not in own]
    reasons = [reason.text for reason in given]
    said = [episode.decision, *reasons]
    return {
        "Correction": quoted(episode.correction),
        "Why it ended": quoted(episode.standing.why),
        "Decision": [] if episode.decision in reasons else quoted(episode.decision),
        "Why": [f"- {prose(reason.text)} ({text(reason.by)})" for reason in given],
        "Context": [] if episode.trigger in said else quoted(episode.trigger),
        "What failed": [
            joined(
                *map(code, attempt.tried),
                f"{code(attempt.command)} failed" if attempt.command else "",
                attempt.error and code(attempt.error),
            )
            for attempt in episode.attempts
        ],
        "What fixed it": [
            joined(
                *map(code, fix.changes),
                f"{code(fix.passed)} then passed" if fix.passed else "no run confirmed it",
            )
            for fix in episode.fixes
            if fix.changes or fix.passed
        ],
        "Outcome": [] if episode.outcome in said else quoted(episode.outcome),
        "Files": [f"- {code(file.path)}" for file in episode.files],
    }


def sealed(body: str) -> str:
    checksum = hashlib.sha256(body.encode()).hexdigest()[:12]
    return f"{RECORD_HEADER} Once edited, it is left alone. {checksum} -->\n\n{body}"


def file_name(decision: Decision) -> str:
    words = re.findall(r"[a-z0-9]+", title_of(decision).lower())[:SLUG_WORDS]
    slug = "-".join(words)[:SLUG_CHARS].strip("-") or "decision"
    return f"{day_of(decision)}-{slug}-{make_id('record', decision.id)[:6]}.md"


def unedited(path: Path) -> str | None:
    """The text of a file that an export wrote. Git may have changed its line ends."""
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and not path.is_symlink():
            content = path.read_text(encoding="utf-8-sig")
            return content if content == sealed(content.partition("\n\n")[2]) else None
    return None


def ids_in(content: str) -> set[str]:
    return {unquote(turn) for turn, _ in ID_COMMENT.findall(content)}


def lessons_in(content: str) -> list[str]:
    return [unquote(lesson) for _, lesson in ID_COMMENT.findall(content) if lesson]


def update(
    wanted: dict[Path, str], present: dict[Path, str], known: Collection[str]
) -> dict[str, list[str]]:
    """`present` has the unedited files, and `known` those of their ids that are this store's."""
    ours = {path for path, content in present.items() if all(id in known for id in ids_in(content))}
    done: dict[str, list[str]] = {"written": [], "unchanged": [], "removed": [], "skipped": []}
    for path, content in wanted.items():
        if present.get(path) == content:
            outcome = "unchanged"
        elif path in ours or not (path.exists() or path.is_symlink()):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace(path, content.encode())
            outcome = "written"
        else:
            outcome = "skipped"
        done[outcome].append(str(path))
    for path in sorted(ours - wanted.keys()):
        path.unlink()
        done["removed"].append(str(path))
    return done
