"""A server's answers keep to the project, and its datasets to those who may open them."""

import re

from tests.capture.test_projects import clone, repository
from tests.harness import DECISION, QUESTION, REASON
from tests.server.launching import use
from tests.settings.test_claims import ALLOW, dataset_in, naming

REMOTE = "git@example.invalid:team/shop"


def share(connected, fake, teammate, env=None):
    root = repository(connected, remote=REMOTE)
    connected.chat(cwd=root, env=env).turn("Set the checkout retry limit", DECISION)
    connected.call("sync")
    use(teammate, fake.settings)
    teammate.start_forked()
    return root


def ask(home, root, prompt=QUESTION):
    return home.chat(cwd=root, env={"COGNEE_CAPTURE": "false"}).prompt(prompt)


def test_a_teammates_clone_is_handed_what_a_namesake_is_not(connected, fake, teammate):
    root = share(connected, fake, teammate)
    session = re.search(r"memd-\w+", fake.graph())[0]
    lesson = f"# Session learning (session {session})\nThe checkout retry limit is two, not nine."
    fake.documents["lesson"] = ([f"session_learnings:{session}"], lesson)
    fake.documents["foreign"] = ([], "We set the checkout retry limit to two for a plugin.")
    namesake = repository(teammate, "other/shop")
    product = clone(teammate, root, "product/shop", remote="git@example.invalid:globex/shop")

    handed = ask(teammate, clone(teammate, root, "renamed", remote=REMOTE))

    assert REASON in handed and "not nine" in handed and "plugin" not in handed
    assert (ask(teammate, namesake), ask(teammate, product)) == ("", "")
    assert ask(connected, connected.project("blog")) == ""
    assert "not nine" in ask(connected, root)


def test_a_project_that_only_the_server_knows_is_reached_by_name(connected, fake, teammate):
    share(connected, fake, teammate)
    blog = teammate.project("blog")

    assert REASON in ask(teammate, blog, f"In the shop repo, {QUESTION}")
    assert teammate.call("search", query=QUESTION, cwd=str(blog), as_chat=True) == []
    assert teammate.call("search", query=QUESTION, cwd=str(blog), project="shop")


def test_what_an_earlier_release_sent_goes_by_its_projects_name(connected, fake, teammate):
    share(connected, fake, teammate)
    for id, (tags, text) in list(fake.documents.items()):
        fake.documents[id] = tags, re.sub(r" repository=[^ \]]+", "", text)

    assert REASON in ask(teammate, repository(teammate))
    assert ask(teammate, teammate.project("blog")) == ""


def test_a_file_opens_a_servers_dataset_only_if_it_is_fresh_or_allowed(connected, fake, teammate):
    root = share(connected, fake, teammate, {"COGNEE_PLUGIN_DATASET": "client"})
    second = naming(clone(teammate, root, "second", remote=REMOTE))

    assert dataset_in(teammate, naming(teammate.project("blog"), "fresh")) == "fresh"
    assert ALLOW in teammate.chat(cwd=second).start()["systemMessage"]
    assert dataset_in(teammate, second) == "agent_sessions"
    teammate.call("datasets.allow", name="client", cwd=str(second))
    assert REASON in ask(teammate, second)
