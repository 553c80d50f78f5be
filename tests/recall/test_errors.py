import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_memd.actions.error_lines import gist, signature, telling_line
from cognee_memd.domain.events import Step
from tests.recall.reading import outline_of

OUTPUTS = {
    "KeyError: 'price'": (
        'Exit code 1\nTraceback (most recent call last):\n  File "feed.py", line 3, in <module>\n'
        "    raise ValueError(row['price'])\nKeyError: 'price'"
    ),
    "assert 3 == 2": (
        "=== FAILURES ===\n>       assert RETRIES == 2\nE       assert 3 == 2\n\n"
        "FAILED test_a.py::test_retries - assert 3 == 2\n1 failed in 0.02s"
    ),
    "a.c:2:5: error: unknown type name 'u8'": (
        "a.c:1:1: warning: unused\na.c:2:5: error: unknown type name 'u8'\n"
        "a.c:9:1: error: expected ';'\nmake: *** [Makefile:2: all] Error 1"
    ),
    "error[E0382]: borrow of moved value: `v`": (
        "   Compiling a\n\x1b[1merror[E0382]\x1b[0m: borrow of moved value: `v`\n"
        "error: could not compile `a` due to 1 previous error"
    ),
    "error: Expected values to be strictly equal: 100 !== 20": (
        "not ok 1 - median\n  failureType: 'testCodeFailure'\n  error: |-\n"
        "    Expected values to be strictly equal:\n    \n    100 !== 20\n  code: 'ERR_ASSERTION'"
    ),
    "Expected: 3 Received: 4": "FAIL a.test.js\n  ● adds\n    Expected: 3\n    Received: 4\n",
    "a_test.go:9: got 4, want 3": "--- FAIL: TestA (0.00s)\n    a_test.go:9: got 4, want 3\nFAIL",
    "npm error ERESOLVE unable to resolve dependency tree": (
        "npm error code ERESOLVE\nnpm error ERESOLVE unable to resolve dependency tree\nnpm error"
    ),
    "sh: 1: jq: not found": "Exit code 127\nsh: 1: jq: not found",
    "Datei fehlt": "Exit code 2\nDatei fehlt",
    "Exit code 124": "Exit code 124\n",
}


@pytest.mark.parametrize("line", OUTPUTS)
def test_the_telling_line(line):
    assert telling_line(OUTPUTS[line]) == line


def test_an_error_is_the_same_in_another_place_and_time():
    first = signature("make", "/home/a/src/x.c:12:3: error: unknown type name 'u8'")
    assert first == signature("make all", "/tmp/b/x.c:98:1: error: unknown type name 'u8'")
    assert first != signature("make", "x.c:12:3: error: unknown type name 'u16'")


def test_status_codes_tell_errors_apart():
    assert signature("a", "HTTPError: server said 404") != signature(
        "a", "HTTPError: server said 503"
    )


def test_a_bare_assertion_is_the_same_only_in_the_same_test():
    output = OUTPUTS["assert 3 == 2"]
    assert signature("pytest", output) == signature("pytest -x", output)
    assert signature("pytest", output) != signature("pytest", output.replace("retries", "size"))


def test_a_bare_exit_code_is_no_error_to_recognise():
    assert signature("make", "Exit code 1") == ""


LINES = [line for output in OUTPUTS.values() for line in output.split("\n")]


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=20), max_size=25), st.booleans())
def test_the_gist_gives_the_same_outline_as_the_whole(lines, ok):
    def outline(output):
        step = Step(tool="Bash", action="shell", input="make check | tail", output=output, ok=ok)
        return outline_of("Fix it", "Done", step)

    whole = "\n".join(lines)
    assert outline(gist(whole)) == outline(whole)
    assert gist(gist(whole)) == gist(whole)


def test_the_gist_is_short():
    assert len(gist("compiling a module\n" * 300 + OUTPUTS["KeyError: 'price'"])) < 100
