"""The daemon's results as a model reads them: short entries, no empty fields, a page at a time."""

from collections.abc import Iterable
from typing import Any

from cognee_memd.base.display import local_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.domain.turns import AGENTS_NOTE
from cognee_memd.rpc.pages import size
from cognee_memd.rpc.wording import standing_of

LIST_CHARS = 6_000  # of JSON, for the entries of one page
TEXT_CHARS = 300
STATEMENT_CHARS = 600  # no rule is cut short
DETAIL_CHARS = 160
MAX_DETAILS = 2
MAX_FILES = 3
MAX_TODOS = 8

Json = dict[str, Any]


def filled(value: Any) -> Any:
    """Without the fields that are empty, at any depth. False and 0 say something, and stay."""
    if isinstance(value, list):
        return [filled(each) for each in value]
    if isinstance(value, dict):
        fields = ((name, filled(each)) for name, each in value.items())
        return {name: each for name, each in fields if each not in (None, "", [], {})}
    return value


def paged(name: str, entries: Iterable[Json], limit: int, page: int) -> Json:
    """To tell whether a next page exists, it needs `limit * page + 1` entries, or all."""
    pages: list[list[Json]] = [[]]
    for entry in map(filled, entries):
        if pages[-1] and (len(pages[-1]) == limit or size([*pages[-1], entry]) > LIST_CHARS):
            pages.append([])
            if len(pages) > page:
                break
        pages[-1].append(entry)
    if page > len(pages):
        raise UserError(f"there is no page {page}", f"the last is {len(pages)}")
    if not pages[0]:
        return {"note": f"No {name} found."}
    return {name: pages[page - 1], "next_page": page + 1 if page < len(pages) else None}


def given(source: Json, *names: str) -> Json:
    return {name: source[name] for name in names if source.get(name)}


def short(text: str, limit: int = TEXT_CHARS) -> str:
    return one_line(text, limit)


def few(texts: Iterable[str], most: int) -> list[str]:
    clipped = [short(text, DETAIL_CHARS) for text in dict.fromkeys(texts)]
    more = len(clipped) - most
    return clipped[:most] + [f"and {more} more"] * (more > 0)


def dated(source: Json) -> Json:
    return {"id": source["id"], "time": local_time(source["time"])}


def heading(memory: Json) -> Json:
    """Which memory it is, whether it holds, and whose words it is."""
    return {
        **dated(memory),
        "kind": memory["kind"] if memory["kind"] != "chat" else "",
        "writer": memory.get("writer") or ("agent" if memory["host"] == AGENTS_NOTE else ""),
        "standing": short(standing_of(memory), STATEMENT_CHARS) or "stands",
        **marks(memory),
    }


def marks(memory: Json) -> Json:
    correction = short(memory["correction"], STATEMENT_CHARS)
    return {"correction": correction, **given(memory, "corrected_by_agent", "pinned", "taken_back")}


def hit(found: Json) -> Json:
    source = found["source"] if found["source"] != "local" else ""
    text = short(found["text"])
    return heading(found) | {"project": found["project"], "source": source, "text": text}


def event(episode: Json) -> Json:
    """An episode in a list. No words are given twice."""
    decision, reason = short(episode["decision"]), episode["decision_reason"]
    asked = "" if episode["writer"] else short(episode["trigger"], DETAIL_CHARS)
    return heading(episode) | {
        "trigger": "" if asked.rstrip("…") in decision else asked,
        "decision": decision,
        "decision_reason": "" if reason in decision else short(reason),
        "outcome": "" if decision else short(episode["outcome"], DETAIL_CHARS),
        "branch": episode["branch"],
        "files": few((file["path"] for file in episode["files"]), MAX_FILES),
    }


def explanation(episode: Json) -> Json:
    """An episode that answers `why`: with its reasons, and what failed on the way."""
    reasons = [{"by": each["by"], "text": short(each["text"])} for each in episode["reasons"]]
    failed = (
        f"{each['command'] or 'the user said'}: {each['error']}" for each in episode["attempts"]
    )
    entry: Json = event(episode) | {
        **given(episode, "project", "match"),
        "reasons": reasons[:MAX_DETAILS],
        "failed": few(failed, MAX_DETAILS),
        "fix": few((text for fix in episode["fixes"] for text in fix["changes"]), MAX_DETAILS),
        "passage": short(episode["passage"], STATEMENT_CHARS),
    }
    # Of two fields with the same words, the one that says whose they are stays.
    said = " ".join([entry["passage"], *(each["text"] for each in entry["reasons"])])
    repeats = ("trigger", "decision", "decision_reason", "outcome")
    return entry | {name: "" for name in repeats if entry[name].rstrip("…") in said}


def lesson(listed: Json) -> Json:
    return {
        **dated(listed),
        **given(listed, "kind", "state", "writer", "author", "confirmed", "pinned", "corrected"),
        "statement": short(listed["statement"], STATEMENT_CHARS),
        "reason": short(listed["reason"]),
        "scope": listed["scope"] if listed["scope"] != "project" else "",
        "files": few(listed["files"], MAX_FILES),
        "files_gone": listed["gone"] or None,
    }


def rule(listed: Json) -> Json:
    fields = given(listed, "state", "scope", "files", "source", "writer", "confirmed", "written_in")
    return dated(listed) | fields | {"text": short(listed["text"], STATEMENT_CHARS)}


def dispute(listed: Json) -> Json:
    texts = {name: short(listed[name]) for name in ("text", "words")}
    return dated(listed) | given(listed, "project", "verdict", "by") | texts


def work(left: Json) -> Json:
    failing = (f"{each['command']}: {each['error']}" for each in left["failing"])
    return {
        **dated(left),
        **given(left, "last", "branch", "cut_off"),
        **marks(left),
        **{name: short(left[name]) for name in ("goal", "request", "next", "outcome")},
        "todos": few((todo["text"] for todo in left["todos"]), MAX_TODOS),
        "failing": few(failing, MAX_DETAILS),
        "files": few(left["files"], MAX_FILES),
    }


def record(page: Json) -> Json:
    """A page of `show`. Its texts are whole; only the flags that are off go."""
    steps = [given(step, *step) | {"ok": step["ok"]} for step in page["steps"]]
    sayings = [given(each, *each) | {"place": each["place"]} for each in page["sayings"]]
    named = page["lesson"] and given(page["lesson"], *page["lesson"])
    standing = standing_of(page) or "stands"
    fields = {"standing": standing, "steps": steps, "sayings": sayings, "lesson": named}
    return given(page, *page) | fields | {"first_step": page["first_step"]}
