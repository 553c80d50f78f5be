import os
import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_memd.actions.shell_commands import (
    files_changed,
    files_read,
    is_inspection,
    worth_keeping,
)
from cognee_memd.domain.events import Step
from cognee_memd.privacy.denied import touches_denied_path

INSPECTIONS = [
    "ls -la",
    "cat a | grep one | wc -l",
    "cd sub && ls; pwd",
    "grep -rn 'a > b; rm c' . 2>/dev/null",
    "head -n 1 a 2>&1",
    "sed -n '1,2p' a",
    "sed -n -e '/one/,$p' a",
    "sed 's/one/two/g' a",
    "nl -ba a | sed -n '1,5p;8p'",
    "awk '{print $1}' a",
    "find . -name '*.py' | xargs grep -l one",
    "sort a | uniq -c",
    "LC_ALL=C sort < a",
    "bash -c 'cat a'",
    "for f in a b; do cat $f; done",
    "echo '$(touch c)' # > c",
    "command -v make",
    "git --no-pager log --oneline -5",
    "git -C sub status --short",
    "git branch -a",
]
CHANGES = [
    "echo x > c",
    "cat a>>b",
    "ls 2>c",
    "ls &>c",
    "ls >&c",
    "> c",
    "cat a | tee c",
    "sed -i.bak s/one/two/ a",
    "sed -n 'w c' a",
    "sed 's/one/two/w c' a",
    "sed -n -e p -e 'w c' a",
    "sort -o c a",
    "sort a -ro c",
    "uniq a c",
    "find . -name b -delete",
    "find . -name b -exec rm {} +",
    "o=-delete; find . -name b $o",
    "find . -name b -de''lete",
    "echo b | xargs rm",
    "echo -o c a | xargs sort",
    "awk '{print > \"c\"}' a",
    "awk 'BEGIN{system(\"touch c\")}'",
    'echo "$(touch c)"',
    "echo `touch c`",
    "cat <(touch c)",
    "cat <<EOF\n$(touch c)\nEOF",
    "cat <<EOF > c\nx\nEOF",
    "ls\ntouch c",
    "echo a#b; touch c",
    "echo \\'; touch c; echo \\'",
    "sh -c 'ls; touch c'",
    "env A=1 touch c",
    "eval 'touch c'",
    "mv a c",
]
JOINS = ("{}\n{}", "( {}\n) && ( {}\n)", "( {}\n) || ( {}\n)", "( {}\n) | ( {}\n)")


def changes_files(command, folder):
    """Run the command for real among a few scratch files."""

    def snapshot():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    (folder / "sub").mkdir(parents=True)
    for name in ("a", "b"):
        (folder / name).write_text("one\ntwo\n")
    before = snapshot()
    subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={"PATH": os.defpath, "HOME": str(folder), "GIT_DIR": str(folder / "none")},
        input="",
        capture_output=True,
        timeout=30,
    )
    return snapshot() != before


@pytest.mark.parametrize("command", INSPECTIONS)
def test_inspections_are_kept_only_when_they_fail(command, tmp_path):
    assert not changes_files(command, tmp_path)
    assert not worth_keeping(command, True, "text")
    assert worth_keeping(command, False, "No such file or directory")


@pytest.mark.parametrize("command", CHANGES)
def test_changes_are_kept(command, tmp_path):
    assert changes_files(command, tmp_path)
    assert worth_keeping(command, True, "")


def test_whatever_really_changes_a_file_is_kept(tmp_path):
    rng = random.Random(6)
    outcomes = set()
    for number in range(200):
        parts = rng.choice(INSPECTIONS), rng.choice(rng.choice([INSPECTIONS, CHANGES]))
        command = rng.choice(JOINS).format(*rng.sample(parts, 2))
        changed = changes_files(command, tmp_path / str(number))
        kept = worth_keeping(command, True, "")
        assert kept or not changed, command
        outcomes.add((changed, kept))
    assert {(True, True), (False, False)} <= outcomes


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q | tail -5",
        "cd cognee-memd && make test",
        "git commit -m 'cognee-memd search is faster'",
        "cat > a.md <<EOF\ncognee-memd search x\nEOF",
        "python -m pytest tests/cognee_memd",
        "git branch -D old",
        "git stash",
        "git config user.name me",
        "git diff --output=c",
        "./test",
        "cat 'unclosed",
        "tail -f log &",
    ],
)
def test_work_and_doubtful_commands_are_kept(command):
    assert worth_keeping(command, True, "")


@pytest.mark.parametrize(
    "command",
    [
        "cognee-memd search retries",
        "~/.venv/bin/cognee-memd forget 'my address' --yes",
        '"/my tools/python3.12" -I -m cognee_memd why a.py',
        "make test && COGNEE_PLUGIN_DATASET=a cognee-memd show 1 && make lint",
        "uv run --project ~/a cognee-memd status",
        "timeout 5 uvx cognee-memd status",
        'echo "$(cognee-memd search a)"',
        "bash -lc 'cognee-memd search a'",
        "if cognee-memd status; then make; fi",
    ],
)
@pytest.mark.parametrize("ok", [True, False])
def test_our_own_commands_are_never_kept(command, ok):
    assert not worth_keeping(command, ok, "recalled")


@pytest.mark.parametrize("output", ["", "\n", "Exit code 1\n"])
def test_no_match_is_not_a_failure(output):
    assert not worth_keeping("grep -r absent .", False, output)
    assert worth_keeping("make", False, output)


@pytest.mark.parametrize(
    ("command", "read", "changed"),
    [
        ("cat a.py 'b c.py' *.md $X", ["a.py", "b c.py"], []),
        ("cd src && sed -n '1,80p' a.py | head -n 5", ["src/a.py"], []),
        ("bash -lc 'nl -ba a.py; tail -n 20 /var/b.log'", ["a.py", "/var/b.log"], []),
        ("cat a > b 2>/dev/null", ["a"], ["b"]),
        ("sed -i '' -e s/a/b/ a b", [], ["a", "b"]),
        ("perl -pi -e s/a/b/ a", [], ["a"]),
        ("git mv a b && rm -rf c; make 2>&1 | tee -a d; cp e f", [], ["a", "b", "c", "d", "f"]),
        ("apply_patch <<'EOF'\n*** Update File: a.py\n+x > y\nEOF", [], ["a.py"]),
    ],
)
def test_files(command, read, changed):
    assert (files_read(command), files_changed(command)) == (read, changed)


PIECES = st.sampled_from([*"'\"`\\()<>|&;#\n {},*[~\0", "$(", "<<", "cat", "cd ", "sh -c ", "env "])


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(PIECES | st.text(max_size=3), max_size=20).map("".join))
def test_any_text_gets_an_answer_and_cannot_hide_an_earlier_change(text):
    command = f"touch c\n{text}"
    assert not is_inspection(command)
    assert "c" in files_changed(command)
    assert files_read(f"cat a\n{text}")[0] == "a"
    step = Step(tool="Bash", action="shell", input=f"{command}\n", output=text)
    assert touches_denied_path(step, "/nowhere", ("c",))
