"""Renders decisions as Markdown in which captured text stays text."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.text.terminal import one_line

TITLE_CHARS = 100
TEXT_CHARS = 4_000
WORD = re.compile(r"(?:`[^`]{1,200}`|\S)+")
CODE_SPAN = re.compile(r"[(\"']*`[^`<]+`[\w)\"',.;:?]*")
# Renderers make links of these unasked, whatever is escaped.
ADDRESS = re.compile(r"://|www\.|\S@\S", re.IGNORECASE)
MARKUP = re.compile(r"[\\`*\[\]~|$#{]|(?<![^\W_])_|_(?![^\W_])")
BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=[-+=\s]|$)")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def text(captured: str, limit: int = TEXT_CHARS) -> str:
    def escape(match: re.Match[str]) -> str:
        word = match[0]
        if ADDRESS.search(word):
            return code(word.replace("`", ""))
        if CODE_SPAN.fullmatch(word):
            return word
        return MARKUP.sub(r"\\\g<0>", word).translate(ENTITIES)

    return BLOCK_START.sub(r"\1\\\2", WORD.sub(escape, one_line(captured, limit)))


def code(captured: str) -> str:
    line = one_line(captured, TEXT_CHARS)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def title_of(episode: EpisodeJson) -> str:
    return episode.decision or episode.trigger or episode.outcome or episode.id


def id_comment(id: str) -> str:
    return f"<!-- memory {quote(id).replace('-', '%2D')} -->"


def record(episode: EpisodeJson, level: int = 1) -> str:
    """Nothing in it depends on the clock, the time zone or the working tree."""
    parts = [f"{'#' * level} {text(title_of(episode), TITLE_CHARS)}", id_comment(episode.id)]
    parts.append("\n".join(f"- {name}: {value}" for name, value in facts(episode)))
    for heading, lines in sections(episode).items():
        if lines:
            parts += [f"{'#' * (level + 1)} {heading}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def document(project: str, episodes: list[EpisodeJson]) -> str:
    records = [record(episode, level=2) for episode in episodes]
    return "\n".join([f"# Decisions in {text(project)}\n", *records])


def facts(episode: EpisodeJson) -> Iterator[tuple[str, str]]:
    yield "Date", episode.time[:10]
    if episode.replaced:
        yield "Status", "replaced"
    elif episode.possibly_replaced_by:
        yield "Status", f"possibly replaced by {code(episode.possibly_replaced_by)}"
    elif episode.pinned:
        yield "Status", "pinned"
    branch = f", on branch {code(episode.branch)}" if episode.branch else ""
    yield "Source", f"{text(episode.host)}{branch}; {', '.join(map(code, episode.turns))}"


def sections(episode: EpisodeJson) -> dict[str, list[str]]:
    def quoted(captured: str) -> list[str]:
        return [f"> {text(captured)}"] if captured.strip() else []

    def joined(*parts: str) -> str:
        return "- " + "; ".join(filter(None, parts))

    reasons = [reason.text for reason in episode.reasons]
    said = [episode.decision, *reasons]
    return {
        "Correction": quoted(episode.correction),
        "Decision": [] if episode.decision in reasons else quoted(episode.decision),
        "Why": [f"- {text(reason.text)} ({text(reason.by)})" for reason in episode.reasons],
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
