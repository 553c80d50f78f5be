"""A hook that fires between `git pull` and `make install`."""

import subprocess
import sysconfig
import venv
from pathlib import Path

from tests.harness import DECISION, QUESTION, REASON, wait_for

UNDERIVED = "SELECT count(*) FROM derivations WHERE urgency > 0 OR version = 0"


def test_setup_replaces_a_daemon_that_lacked_libraries_and_its_work_is_redone(cold_home, tmp_path):
    home, python = cold_home, tmp_path / "env/bin/python"
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    libraries = list(Path(sysconfig.get_path("purelib")).iterdir())
    new = [path for path in libraries if path.name.startswith(("markdown_it", "tree_sitter"))]
    for path in set(libraries) - set(new):
        (packages / path.name).symlink_to(path)
    (home.project() / "checkout.py").write_text("def retry(): ...\n")
    home.cli("index", home.project())
    home.cli("stop")
    (home.project() / "checkout.py").write_text("def retry(): ...\ndef pay(): ...\n")
    home.spawn(python, "-I", "-m", "cognee_memd", "serve")
    old = home.wait_until_up()
    wait_for(lambda: "code-graph" in home.problems())
    chat = home.chat()
    chat.send("UserPromptSubmit", prompt="Set the checkout retry limit")
    chat.send("Stop", last_assistant_message=f"# Retries\n\n- **Done.** {DECISION}")
    wait_for(lambda: "cannot derive" in home.log())

    for path in new:
        (packages / path.name).symlink_to(path)
    setup = [python, "-m", "cognee_memd", "setup", "--yes"]
    assert "was replaced" in subprocess.check_output(setup, env=home.env, cwd=home.path, text=True)

    assert home.status()["pid"] != old
    wait_for(lambda: home.query(UNDERIVED) == [(0,)])
    assert REASON in home.chat().prompt(QUESTION)
    wait_for(lambda: [each["symbols"] for each in home.json("index", "--list")] == [2])
