"""What the page is given to show: parsed Markdown, and a turn's changes."""

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.cli.viewer.markdown import answer, parse
from cognee_memd.domain.events import Step
from cognee_memd.episodes.diffs import Change, FileChanges, changes_by_file
from cognee_memd.privacy.redact import OMITTED


def text_of(nodes):
    return "".join(node if isinstance(node, str) else text_of(node.children) for node in nodes)


@pytest.mark.parametrize(
    "typed",
    [
        "see __init__.py",
        "src/*.py and lib/*.js",
        r"C:\Users\me\.config and \d+\.\d+",
        "Traceback:\n  File x\n    raise",
        "<b>bold</b> <!-- unseen --> &lt; &#x202e;",
        "[note]: # (unseen)",
        "[run](javascript:alert(1))",
        pytest.param(">" * 50 + " deep", id="deep quotes"),
        pytest.param("*" * 3_000 + "deep" + "*" * 3_000, id="deep emphasis"),
    ],
)
def test_no_character_of_these_is_lost(typed):
    assert text_of(parse(typed)) == typed


@pytest.mark.parametrize(
    ("tail", "mended"),
    [
        ("y = 2\n```\n\n**Done**", "```\ny = 2\n```\n\n**Done**"),
        ("```py\ny = 2\n```", "```py\ny = 2\n```"),
        ("gen` and `pull`", "`gen` and `pull`"),
        ("me | b |\n|---|---|\n| 1 | 2 |", "|me | b |\n|---|---|\n| 1 | 2 |"),
        ("--|---|\n| 1 | 2 |\nDone", "|||\n|-|-|\n| 1 | 2 |\n\nDone"),
        ("run a |\nsort", "run a |\nsort"),
    ],
)
def test_what_follows_a_cut_is_read_as_it_was_meant(tail, mended):
    block, _, *rest = parse(f"```\nx = 1{OMITTED}{tail}")
    assert text_of([block]) == "x = 1" and rest == parse(mended)


def test_windows_line_ends_change_nothing():
    typed = "# Plan\n\n| a |\n|---|\n| 1 |\n\n```\nx\ny\n```\n"
    assert parse(typed.replace("\n", "\r\n")) == parse(typed)


@pytest.mark.parametrize("request_body", [b"", b"{}", b'{"texts": [1]}', b'{"texts": ["\xff"]}'])
def test_a_bad_request_is_refused(request_body):
    with pytest.raises(UserError, match="no list of texts"):
        answer(request_body)


def edit(text, *files, ok=True):
    return Step(tool="Edit", action="edit", input=text, files=list(files), ok=ok)


def test_a_patch_is_split_by_file_and_a_failed_edit_changes_nothing():
    steps = [edit("a.py\n x\n-1\n+2\nb.py\n+3", "a.py", "b.py"), edit("c.py\n+4", "c.py", ok=False)]
    assert changes_by_file(steps) == [
        FileChanges("a.py", [Change("diff", " x\n-1\n+2")]),
        FileChanges("b.py", [Change("diff", "+3")]),
    ]


def test_an_edit_that_was_cut_short_is_not_passed_off_as_a_diff():
    cut = f"a.py\n-1\n-2{OMITTED}+2\n+3"
    assert changes_by_file([edit(cut, "a.py")]) == [FileChanges("a.py", [Change("call", cut)])]
