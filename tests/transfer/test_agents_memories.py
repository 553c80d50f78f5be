"""An agent's own memories go each to the project that it is about, or to none."""

import re

import pytest

from tests.harness import DECISION, QUESTION, REASON, context_of
from tests.transfer.samples import exported
from tests.transfer.test_repository import write

GROUP = """\
# Task Group: {name}

scope: checkout work
applies_to: cwd={cwd}; reuse_rule=safe to reuse in this checkout

## Task 1: cut the retries, success

### rollout_summary_files

- rollout_summaries/a.md (cwd=/elsewhere, thread_id=1)

### keywords

- retries, gateway

## Reusable knowledge

- {note}

"""


def handed(home, project):
    chat = home.chat(cwd=project)
    return context_of(chat.fire("SessionStart", source="startup")) + chat.prompt(QUESTION)


@pytest.mark.parametrize("file", ["MEMORY.md", "topics/retries.md"])
def test_claude_codes_folder_names_its_project_when_the_transcripts_are_gone(home, file):
    shop, other = home.project(), home.project("my.blog_v-2")
    folder = home.path / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(other)) / "memory"
    write(folder, {"MEMORY.md": "", file: f"- {DECISION}"})
    home.git(home.path / ".claude", "init", "-q")

    home.cli("import", folder, cwd=shop)

    assert REASON not in handed(home, shop)
    assert REASON in handed(home, other)


@pytest.mark.parametrize(
    "folder",
    [
        ".claude/projects/-gone-shop/memory",
        ".claude/projects/C--code-shop/memory",
        "backup/-gone-shop/memory",
        ".claude/agent-memory/reviewer",
        ".gemini/tmp/blog/memory",
    ],
)
def test_a_memory_of_no_known_project_is_only_found_by_searching_all(home, folder):
    write(home.path / folder, {"MEMORY.md": f"- {DECISION}"})

    home.cli("import", home.path / folder, cwd=home.project())

    assert REASON not in handed(home, home.project())
    assert REASON in home.cli("search", "retries", "--project", "*", cwd=home.project()).stdout


@pytest.mark.parametrize("path", ["", "MEMORY.md"])
def test_codexs_memory_is_divided_among_its_projects(home, path):
    shop, blog = home.project(), home.project("blog")
    places = {
        DECISION: blog,
        "In a folder.": f"`~/shop/src` and {shop}",
        "In both.": f"{shop}, {blog}",
        "In any.": "any Python project",
    }
    text = "".join(GROUP.format(name=at, cwd=places[n], note=n) for at, n in enumerate(places))
    folder = home.project(".codex/memories")
    write(folder, {"MEMORY.md": text, "memory_summary.md": "We chose tabs because they align."})

    home.cli("import", folder / path, cwd=shop)

    notes = {turn["prompt"].rpartition(": ")[2]: turn["project"]["name"] for turn in exported(home)}
    unknown = "(Codex's memories)"
    assert notes.pop("We chose tabs because they align.", unknown) == unknown
    assert notes == dict(zip(places, ["blog", "shop", unknown, unknown], strict=True))
    assert REASON not in handed(home, shop)
    assert REASON in handed(home, blog)
