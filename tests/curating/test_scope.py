"""The user says where a lesson holds, and the brief and the guard follow."""

import json

import pytest

from cognee_memd.base.errors import UserError
from tests.curating.test_lessons import PORT, both, call, cli, listed, say, ticket_rule, write
from tests.harness import Home, context_of

PIP = "Never use pip."
EVERYWHERE = "In all my projects, never use pip."


def rule_of(home, kind, text=PIP):
    if kind == "saved":
        return call(home, "remember", text=text, rule=True)["id"]
    turn = say(home, text)
    if kind == "said":
        say(home, text)
        return listed(home)[text]["id"]
    scope = "everywhere" if text == EVERYWHERE else "project"
    id = write(home, turn, text, text.replace("pip.", "pip at all."), scope=scope)
    if text == EVERYWHERE:
        call(home, "pin", id=id)
    return id


def brief(home, project="shop"):
    return context_of(home.chat(cwd=home.project(project)).fire("SessionStart", source="startup"))


def is_guarded(home, folder):
    command = {"command": f"cd {folder} && pip install requests"}
    return "pip" in context_of(home.chat().fire("PreToolUse", tool_name="Bash", tool_input=command))


@pytest.mark.parametrize("kind", ["said", "saved", "written"])
def test_the_brief_and_the_guard_follow_and_an_export_keeps_it(home, kind, tmp_path):
    id = rule_of(home, kind)
    (home.project() / "web").mkdir()
    assert "It holds in all projects." in cli(home, "correct", id, "--scope", "everywhere")
    assert "pip" in brief(home, "blog")

    said = cli(home, "correct", id, "--scope", "web/", "--scope", "*.sql")
    assert said == f"{id}: Scope changed. It holds only in web, *.sql of shop.\n"
    assert "pip" not in brief(home, "blog") and "(only in web" in brief(home)
    assert is_guarded(home, "web") and not is_guarded(home, "api")
    call(home, "retire", id=id)
    call(home, "restore", id=id)

    with Home(tmp_path / "other") as other:
        other.start_forked()
        (file := tmp_path / "backup.jsonl").write_text(home.cli("export").stdout)
        other.cli("import", file, "--mine")
        lesson = (
            other.call("show", id=id)["lesson"] or other.call("lessons", cwd=str(home.project()))[0]
        )
        assert (lesson["scope"], lesson["files"]) == ("paths", ["web", "*.sql"])

    call(home, "scope", id=id, scope="project")
    assert is_guarded(home, "api") and "only in" not in brief(home)


@pytest.mark.parametrize("kind", ["said", "saved", "written"])
def test_words_that_narrow_a_rule_narrow_it_until_they_are_taken_back(home, kind):
    id = rule_of(home, kind, EVERYWHERE)
    result = call(home, "correct", id=id, text="In this project only, never use pip.")
    assert result["message"] == "Correction saved. It holds in shop only."
    assert "pip" in brief(home) and "pip" not in brief(home, "blog")
    call(home, "correct", id=id, text="")
    assert "pip" in brief(home, "blog")

    assert "Its words still say otherwise" in cli(home, "correct", id, "--scope", "project")
    assert "pip" not in brief(home, "blog")


@pytest.mark.parametrize("kind", ["said", "written"])
def test_a_lesson_is_kept_to_its_chat_while_that_is_open(home, kind):
    id = rule_of(home, kind)
    chat = home.chat(call(home, "lessons")[0]["session"])
    call(home, "scope", id=id, scope="task")
    assert "pip" not in brief(home) and "pip" in json.dumps(chat.start("compact"))
    call(home, "scope", id=id, scope="project")
    for (name,) in home.query("SELECT name FROM sessions WHERE seq IN (SELECT session FROM turns)"):
        home.chat(name).end()
    with pytest.raises(UserError, match="no chat that is still open"):
        call(home, "scope", id=id, scope="task")


def test_an_agents_change_of_scope_waits_for_a_yes(home):
    id = rule_of(home, "said")
    with pytest.raises(UserError, match="whether to set the scope “web, api”"):
        call(home, "scope", id=id, scope="paths", files=["web", "api"], as_chat=True)
    assert listed(home)[PIP]["scope"] == "project"
    assert "only in web, api of shop" in cli(home, "proposals", "accept", "--all")


def test_a_scope_that_cannot_hold_is_refused_and_changes_nothing(home):
    _, choice, _ = both(home)
    turn, id = ticket_rule(home)
    pitfall = write(home, turn, PORT, "Port 8080 is taken by Grafana.", "pitfall")
    before = listed(home)
    for named, scope, cause in [
        (id, "everywere", "takes one of"),
        (id, "../other", "not inside the project"),
        (id, "/etc/", "not inside the project"),
        (id, "!web/", "1 to 20 paths"),
        (pitfall, "everywhere", "only a rule"),
        (choice, "web/", "whole project"),
        (turn, "project", "whole project"),
        ("missing", "project", "no memory has the id"),
    ]:
        done = home.cli("correct", named, "--scope", scope, cwd=home.project(), check=False)
        assert cause in done.stderr
    assert listed(home) == before
