"""A repository's latest commits are indexed without an import."""

import pytest

from tests.harness import wait_for

SUBJECT = "Cap gateway retries at two"
REASON = "The payment gateway bans a client after three attempts in a minute."
QUESTION = "why are gateway retries capped at two?"


def commit(home, root, subject=SUBJECT, body=REASON, files=("checkout.py",)):
    for name in files:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(f"# {subject}\nRETRIES = 2\n")
    home.git(root, "add", *files)
    home.git(root, "commit", "-m", subject, "-m", body)


def indexed(home):
    return dict(home.query("SELECT prompt, id FROM turns WHERE kind = 'commit'"))


def look(home, root, marker):
    """Commit, let a chat work there, and wait until the index has followed."""
    commit(home, root, marker, "", [f"{marker}.txt"])
    home.chat(cwd=root).start()
    wait_for(lambda: marker in indexed(home) and not home.status()["deriving"]["waiting"])


@pytest.fixture
def root(home):
    root = home.project()
    commit(home, root)
    return root


def test_a_commits_reason_reaches_the_first_prompt_and_why(home, root):
    assert REASON in home.chat(cwd=root).prompt(QUESTION)
    assert REASON in home.cli("why", "checkout.py", cwd=root).stdout
