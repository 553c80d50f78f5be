"""A repository's file opens no dataset of others' memories without the user's yes."""

import shutil

import pytest

from cognee_memd.base.errors import UserError
from tests.capture.test_projects import clone, commit, repository
from tests.harness import DECISION, QUESTION, REASON

SHARING = {"COGNEE_SHARE_PROJECTS": "true"}
ALLOW = "cognee-memd datasets allow client"


def naming(root, dataset="client"):
    (root / ".cognee-memd.conf").write_text(f"COGNEE_PLUGIN_DATASET={dataset}\n")
    return root


def dataset_in(home, root):
    return home.call("status", cwd=str(root))["dataset"]


def test_a_strangers_clone_gets_my_dataset_only_after_my_yes(home):
    home.chat(cwd=naming(home.project())).turn(DECISION)
    stranger = naming(home.project("stranger"))
    agent = home.agent()  # a child of the hooks' parent
    chat = home.chat(cwd=stranger, env=SHARING)

    assert ALLOW in chat.start()["systemMessage"]
    assert chat.turn(QUESTION) == ""
    assert home.query("SELECT dataset FROM turns ORDER BY seq") == [
        ("client",),
        ("agent_sessions",),
    ]
    chat.prompt("go on")
    with pytest.raises(UserError, match="only the user can"):
        home.call("datasets.allow", name="client", cwd=str(stranger), pid=agent.pid)
    with pytest.raises(UserError, match="asks for the dataset 'other'"):
        home.call("datasets.allow", name="other", cwd=str(stranger))
    assert dataset_in(home, stranger) == "agent_sessions"

    home.call("datasets.allow", name="client", cwd=str(stranger))

    assert REASON in home.chat(cwd=stranger, env=SHARING).prompt(QUESTION)
    shutil.rmtree(stranger)
    assert dataset_in(home, naming(home.project("stranger"))) == "agent_sessions"


def test_a_second_clone_of_the_datasets_own_project_is_not_asked(home):
    root = naming(repository(home, remote="git@example.invalid:team/shop"))
    commit(home, root)
    home.chat(cwd=root).turn(DECISION)
    copy = clone(home, root, "copy", remote="git@example.invalid:stranger/shop")

    assert dataset_in(home, clone(home, root, "second")) == "client"
    assert dataset_in(home, copy) == "agent_sessions"


def test_checkouts_that_shared_a_dataset_before_grants_existed_keep_it(home):
    roots = [home.project(name) for name in ("shop", "blog")]
    for root in roots:
        home.chat(cwd=root, env={"COGNEE_PLUGIN_DATASET": "client"}).turn(DECISION)

    assert [dataset_in(home, naming(root)) for root in roots] == ["client", "client"]


def test_a_file_above_several_repositories_serves_them_all(home):
    first, second = home.project("work/shop"), home.project("work/blog")
    naming(first.parent)
    home.chat(cwd=first).turn(DECISION)

    assert dataset_in(home, second) == "client"
