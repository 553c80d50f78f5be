"""Holds an imported turn to the rules of capture."""

from functools import lru_cache

from msgspec.structs import replace

from cognee_memd.capture import scrub
from cognee_memd.capture.intake import MAX_PATH_CHARS, MAX_TIME
from cognee_memd.errors import UserError
from cognee_memd.events import Step
from cognee_memd.project import Project
from cognee_memd.settings import Settings
from cognee_memd.store.captures import MAX_ANSWER_CHARS
from cognee_memd.transfer.format import Kind, Line, TurnLine


class Screen:
    """The rules of one project, for one batch of one kind of source."""

    def __init__(self, settings: Settings, kind: Kind) -> None:
        self.settings = settings
        self._kind = kind
        # The turns of a batch repeat the same few names.
        self.name = lru_cache(lambda name: scrub.scrub_name(name, settings.redactor))

    def line(self, line: Line) -> Line:
        if not 0 <= line.time.timestamp() < MAX_TIME:
            raise UserError("the time is before 1970 or in the far future", "correct it")
        if isinstance(line, TurnLine):
            self.settings.require_readable_rules()
            return self._turn(line)
        return replace(line, id=self.name(line.id))

    def _turn(self, turn: TurnLine) -> TurnLine:
        redactor, project = self.settings.redactor, turn.project
        if self._kind == "export":  # it may hold several answers, each already without its credit
            answer = scrub.scrub_text(turn.answer, redactor, MAX_ANSWER_CHARS)
        else:
            answer = scrub.scrub_answer(turn.answer, redactor)
        cwd = (turn.cwd or project.root)[:MAX_PATH_CHARS].replace("\0", "")
        steps = [kept for step in turn.steps if (kept := self._permitted(step, cwd))]
        return replace(
            turn,
            id=self.name(turn.id),
            session=self.name(turn.session),
            host=self.name(turn.host),
            project=Project(
                *map(self.name, (project.id, project.name, project.root, project.branch))
            ),
            prompt=scrub.scrub_text(turn.prompt, redactor).strip(),
            answer=answer,
            correction=scrub.scrub_text(turn.correction, redactor),
            steps=[scrub.scrub_step(step, cwd, project, redactor) for step in steps],
        )

    def _permitted(self, step: Step, cwd: str) -> Step | None:
        if self._kind == "commits":
            # Only names are kept, so one denied file need not take the others with it.
            files = [
                path
                for path in step.files[: scrub.MAX_FILES]
                if not scrub.is_denied(Step(tool="", files=[path]), cwd, self.settings)
            ]
            if not files:
                return None
            step = replace(step, files=files, input="\n".join(files))
        if self._kind == "export":  # the shell filter has judged it, before it was cut short
            wanted = self.settings.capture.allows_tool(step.tool, step.input)
        else:
            wanted = scrub.is_wanted(step, self.settings)
        return step if wanted and not scrub.is_denied(step, cwd, self.settings) else None
