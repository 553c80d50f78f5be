"""Holds an imported turn to the rules of capture."""

import os
from functools import lru_cache, partial
from itertools import accumulate

from msgspec.structs import astuple, replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.capture import scrub
from cognee_memd.capture.intake import MAX_PATH_CHARS, MAX_TIME
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.export_lines import DOCUMENTS, Kind, LessonLine, Line, TurnLine
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.rules import MAX_MARKED_CHARS
from cognee_memd.hosts import transcripts
from cognee_memd.privacy.hidden import HiddenByChat
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings import Settings
from cognee_memd.store.captures import MAX_ANSWER_CHARS
from cognee_memd.store.transfer import FREE_IDS
from cognee_memd.transfer.sessions import TOOLS_OF

# One for the process, since a chat's turns come in several batches and meet several screens.
IMPORTED_CHATS = HiddenByChat()


def require_time(*seconds: float) -> None:
    if not all(0 <= each < MAX_TIME for each in seconds):
        raise UserError("the time is before 1970 or in the far future", "correct it")


class Screen:
    """The rules of one project, for one batch of one kind of source."""

    def __init__(self, settings: Settings, kind: Kind) -> None:
        # The chat that runs an import has no say in how it reads.
        self.settings = replace(settings, redactor=settings.redactor.outside_chat)
        self._kind = kind
        self._reader = transcripts().get(TOOLS_OF if kind == "sessions" else kind)
        # The turns of a batch repeat the same few names.
        self._name = lru_cache(partial(scrub.scrub_name, redactor=settings.redactor))
        # A user's pattern, say for six digits, must not change the ids that tombstones match.
        self._id = lru_cache(partial(scrub.scrub_name, redactor=Redactor()))

    def line(self, line: Line) -> Line:
        if isinstance(line, LessonLine):
            id, by = self._id(line.id), self._name(line.exported_by)
            versions = [self._lesson(replace(each, id=id)) for each in line.versions]
            return replace(line, id=id, exported_by=by, versions=versions)
        require_time(line.time.timestamp())
        if isinstance(line, TurnLine):
            self.settings.require_readable_rules()
            return self._turn(line)
        return replace(line, id=self._id(line.id))

    def _lesson(self, lesson: Lesson) -> Lesson:
        require_time(lesson.time, lesson.changed)
        text = partial(scrub.scrub_text, redactor=self.settings.redactor)
        return replace(
            lesson,
            statement=text(lesson.statement),
            reason=text(lesson.reason),
            quotes=[
                Quote(self._id(each.turn), self._id(each.speaker), text(each.text))
                for each in lesson.quotes
            ],
            weight=min(3, max(1, lesson.weight)),
            when=list(map(text, lesson.when)),
            files=list(map(self._name, lesson.files)),
            author=self._name(lesson.author),
            replaces=self._id(lesson.replaces),
            replaced_by=self._id(lesson.replaced_by),
            session=self._id(lesson.session),
            change=self._name(lesson.change),
            gone=False,
            stands_for=[],
        )

    def _turn(self, turn: TurnLine) -> TurnLine:
        redactor, project = self.settings.redactor, turn.project
        if self._reader:
            redactor = redactor.within(IMPORTED_CHATS.of(f"{turn.host} {turn.session}", turn.id))
        cwd = (turn.cwd or project.root)[:MAX_PATH_CHARS].replace("\0", "")
        if self._kind in DOCUMENTS and any(self._denies(step, cwd) for step in turn.steps[:1]):
            raise UserError("its path is denied to capture", "see COGNEE_CAPTURE_DENY_PATHS")
        # In the order in which it happened, so that what is hidden stays hidden from then on.
        prompt = scrub.scrub_prompt(turn.prompt, redactor)
        permitted = [self._permitted(step, cwd, redactor) for step in turn.steps]
        kept_before = [0, *accumulate(step is not None for step in permitted)]
        sayings = [
            replace(saying, place=kept_before[max(0, min(saying.place, len(permitted)))])
            for saying in turn.sayings
            if self._may_keep(saying, permitted)
        ]
        kept = list(filter(None, permitted))
        steps: list[Step] = []
        said: list[Saying] = []

        def scrub_steps(end: int) -> None:
            due = kept[len(steps) : end]
            steps.extend(scrub.scrub_step(step, cwd, project, redactor) for step in due)

        for saying in sayings:
            scrub_steps(saying.place)
            said += scrub.scrub_sayings([saying], redactor)
        scrub_steps(len(kept))
        if self._kind == "export":  # it may hold several answers, each already without its credit
            answer = scrub.scrub_text(turn.answer, redactor, MAX_ANSWER_CHARS)
        else:
            answer = scrub.scrub_answer(turn.answer, redactor)
        rule = turn.file_rule
        return replace(
            turn,
            id=self._id(turn.id),
            key=turn.key[: scrub.MAX_NAME_CHARS] if self._kind not in FREE_IDS else "",
            original=turn.original and self._id(turn.original),
            session=self._id(turn.session),
            host=self._id(turn.host),
            project=self._project(project),
            visited=[self._project(tree) for tree in turn.visited],
            prompt=prompt,
            answer=answer,
            sayings=said,
            correction=scrub.scrub_text(turn.correction, redactor),
            replaced_by=self._id(turn.replaced_by),
            retold={
                self._id(id): [scrub.scrub_text(text, redactor) for text in texts]
                for id, texts in turn.retold.items()
            },
            disputes=[replace(each, memory=self._id(each.memory)) for each in turn.disputes],
            rules=[
                replace(
                    mark,
                    id=self._id(mark.id),
                    text=scrub.scrub_text(mark.text, redactor, MAX_MARKED_CHARS),
                    files=tuple(map(self._name, mark.files)),
                )
                for mark in turn.rules
            ],
            steps=steps,
            file_rule=rule and replace(rule, lesson=rule.lesson and self._lesson(rule.lesson)),
        )

    def _project(self, project: Project) -> Project:
        if os.path.isdir(project.root):  # it must stay the project that capture knows
            return replace(project, branch=self._name(project.branch))
        *names, traits = astuple(project)
        id, name, root, branch = map(self._name, names)
        return Project(id, name, root, branch, traits)

    def _permitted(self, step: Step, cwd: str, redactor: Redactor) -> Step | None:
        if self._kind in ("commits", *DOCUMENTS):
            # Only names are kept, so one denied file need not take the others with it.
            files = [
                path
                for path in step.files[: scrub.MAX_FILES]
                if not self._denies(Step(tool="", files=[path]), cwd)
            ]
            if not files:
                return None
            step = replace(step, files=files, input="\n".join(files))
        if self._kind == "export":  # the shell filter has judged it, before it was cut short
            wanted = self.settings.capture.allows_tool(step.tool, step.input)
            return step if wanted and not self._denies(step, cwd) else None
        verdict = scrub.screen(step, cwd, self.settings)
        if verdict == "denied":
            scrub.overhear(step, redactor)
        return step if verdict == "kept" else None

    def _may_keep(self, saying: Saying, permitted: list[Step | None]) -> bool:
        """A transcript's words go with the call that they came through, as in capture."""
        if (reader := self._reader) is None:
            return True
        if saying.occasion == "report":
            return scrub.is_wanted(Step(tool=reader.subagent_tool), self.settings)
        call = permitted[saying.place - 1 : saying.place]
        return saying.occasion not in reader.said_in_calls or all(call)

    def _denies(self, step: Step, cwd: str) -> bool:
        return scrub.is_denied(step, cwd, self.settings)
