"""Which of an episode's work is told around the passages that a prompt is handed."""

from tests.recall.memory import edit, run
from tests.recall.test_block import packed

QUESTION = "Why is the export streamed?"
REASON = "The export is streamed because the worker ran out of memory on large files."
REVIEW = " ".join(f"Module {n} was read and needed no change." for n in range(30))
LINT = [
    run("make lint", "cli.py:3: unused import os"),
    edit("cli.py", "import os", "import sys"),
    run("make lint"),
]
CRASH = [
    run("make export", "error: worker ran out of memory"),
    edit("export.py", "read()", "stream()"),
    run("make export"),
]


def told(memory, *steps, answer=f"{REASON}\n\n{REVIEW}"):
    return packed(memory, [memory.add("Mend the export", *steps, answer=answer)], QUESTION).text


def test_long_work_keeps_the_failure_that_its_words_are_about(memory):
    text = told(memory, *CRASH, *LINT)

    assert "Failed: `make export`" in text
    assert "export.py: read() → stream()" in text
    assert "lint" not in text


def test_a_change_that_nothing_quoted_speaks_of_is_left_out(memory):
    text = told(memory, edit("cli.py", "import os", "import sys"))

    assert REASON in text
    assert "Changed" not in text
    assert "Files: cli.py" in text


def test_a_failure_that_long_work_left_behind_is_not_told(memory):
    text = told(memory, CRASH[0], edit("export.py", "read()", "stream()"))

    assert REASON in text
    assert "Failed" not in text


def test_a_short_error_counts_when_it_is_asked_about(memory):
    crash = [run("make export", "Segmentation fault"), *CRASH[1:]]
    turn = memory.add("Mend the export", *crash, *LINT, answer=f"{REASON}\n\n{REVIEW}")

    assert "Failed: `make export`" in packed(memory, [turn], "Why the segmentation fault?").text


def test_a_fix_that_was_left_out_is_not_recorded_as_told(memory):
    answer = f"{REASON}\n\n{REVIEW}"
    turns = [memory.add("Mend the export", *s, answer=answer) for s in (CRASH, CRASH + LINT)]

    forms = [packed(memory, [turn], QUESTION).memories[0].form for turn in turns]

    assert forms == ["full", "passage"]


def test_short_work_is_told_whole(memory):
    assert "Failed: `make lint`" in told(memory, *LINT, answer=REASON)


def test_a_file_outside_the_project_is_not_listed(memory):
    text = told(memory, edit("/elsewhere/plan.md", "a", "b"), edit("export.py", "a", "b"))

    assert "Files: export.py\n" in text


def test_a_fix_too_long_to_quote_is_named_by_its_files(memory):
    edits = [
        edit("export.py", f"part_{n} = read({n})", f"part_{n} = stream({n})") for n in range(9)
    ]

    assert "Fixed by “export.py”; then" in told(memory, CRASH[0], *edits, CRASH[2])


def test_a_prompt_that_names_no_subject_is_not_quoted_as_the_cause(memory):
    turn = memory.add("go ahead", *CRASH, answer=f"{REASON}\n\n{REVIEW}")
    text = packed(memory, [turn], QUESTION).text

    assert "Failed: `make export`" in text
    assert "go ahead" not in text
