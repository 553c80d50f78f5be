"""`scope`: the user says where a lesson holds."""

import posixpath

from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import scrub_name
from cognee_memd.daemon.methods.curate import settings_for
from cognee_memd.daemon.methods.curator import Marked, unknown
from cognee_memd.daemon.methods.lessons import scopes_for
from cognee_memd.daemon.methods.memories import ShowParams
from cognee_memd.daemon.methods.rules import Rules
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.rules import Scope
from cognee_memd.memory.lessons import as_lesson
from cognee_memd.store import lesson_marks, sessions

MAX_PATHS = 20


class ScopeParams(ShowParams, kw_only=True):
    scope: Scope
    files: tuple[str, ...] = ()  # for "paths": from the project's root


async def set_scope(params: ScopeParams, book: Rules) -> Marked:
    if (turn := await book.lessons.turn_holding(params.id, params)) is None:
        raise unknown([params.id])
    written = await book.lessons.written(params.id, params)
    rule = None if written else await book.named(params.id, params)
    lesson = written.lesson if written else as_lesson(rule) if rule else None
    live = {chat.name for chat in await book.store.read(sessions.live)}
    check(lesson, params.scope, live)
    settings = await settings_for(params, turn, book.callers)
    settings.require_readable_rules()
    paths = [scrub_name(each, settings.redactor) for each in paths_in(params, turn.root)]
    if written:
        return await book.lessons.mark(written, params, lesson_marks.rescope, params.scope, paths)
    if rule:
        await book.rescope(rule, params.scope, paths)
    return await book.marked(params.id, params)


def check(lesson: Lesson | None, scope: Scope, live_chats: set[str]) -> None:
    if lesson and lesson.state != "in force":
        raise UserError(f"the lesson is {lesson.state}", "put it in force first")
    if not (lesson and (scopes := scopes_for(lesson))):
        raise UserError(
            "a turn, a note or a choice made in a chat belongs to its whole project",
            "save it as a lesson with `cognee-memd remember --kind KIND --scope SCOPE`",
        )
    if scope == "task" and not (scope in scopes and lesson.session in live_chats):
        raise UserError("it came up in no chat that is still open", "to drop it, retire it")
    if scope not in scopes:
        raise UserError("only a rule can hold in all projects", "add it as a rule")


def paths_in(params: ScopeParams, root: str) -> list[str]:
    named = [line.strip() for each in params.files for line in each.splitlines() if line.strip()]
    if params.scope != "paths":
        if named:
            raise UserError(f"the scope {params.scope!r} takes no paths", "leave them out")
        return []
    paths = [posixpath.normpath(each).removeprefix(root + "/" if root else "") for each in named]
    for path in paths:
        if path.split("/")[0] in ("", ".", "..", "~"):
            raise UserError(f"{path!r} is not inside the project", "give paths from its root")
    if all(path.startswith("!") for path in paths) or len(paths) > MAX_PATHS:
        raise UserError(f"it needs 1 to {MAX_PATHS} paths", "name files, folders or patterns")
    return list(dict.fromkeys(paths))


READ_DERIVED = (set_scope,)
METHODS = {"scope": set_scope}
