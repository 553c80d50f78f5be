"""A chat is handed its own project's memories, and another's only when the user asks."""

import json

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.memory.audience import typed_names
from tests.harness import DECISION, QUESTION, REASON

SECRET = "about to lose a contract"
DISCOUNT = f"In the pricing module the discount is 37% because they are {SECRET}."
ERROR = "psycopg.OperationalError: connection to server failed: too many clients"
SHARING = {"COGNEE_SHARE_PROJECTS": "true"}


def ask(home, prompt, project="globex", env=None):
    env = {"COGNEE_CAPTURE": "false"} | (env or {})
    return home.chat(cwd=home.project(project), env=env).prompt(prompt)


def test_another_projects_reason_comes_only_with_the_users_setting(home):
    home.chat(cwd=home.project("acme")).turn(DISCOUNT)
    (home.project("globex") / ".cognee-memd.conf").write_text("COGNEE_SHARE_PROJECTS=true")
    question = "Why is the discount in the pricing module 37%?"

    assert ask(home, "Add a discount to the pricing module") == ""
    assert ask(home, question) == ""
    assert SECRET in ask(home, question, "acme")
    assert SECRET in ask(home, question, env=SHARING)


def test_a_fix_for_the_same_error_stays_in_its_project(home):
    def fail(project, env=None):
        chat = home.chat(cwd=home.project(project), env=env)
        chat.prompt("Run the migration")
        return chat, chat.bash("python migrate.py", ERROR, ok=False)

    chat, _ = fail("acme")
    chat.edit("db.py", "HOST = 'localhost'", "HOST = 'pool.acme.internal'")
    chat.bash("python migrate.py", "done")
    chat.answer("It goes through the pool now.")

    assert fail("globex")[1] == ""
    assert "pool.acme.internal" in fail("acme")[1]
    assert "pool.acme.internal" in fail("globex", SHARING)[1]


def test_a_project_is_reached_by_its_name_typed_as_a_projects(home):
    home.chat(cwd=home.project("api")).turn(DECISION)
    asked = QUESTION.removesuffix("?")

    for prompt in (f"{asked} in the api repo?", f"In project API, {asked}?", f"{asked} in api?"):
        assert REASON in ask(home, prompt), prompt
    for prompt in (f"{asked} in the api?", f"{QUESTION}\n> see the api repo"):
        assert ask(home, prompt) == "", prompt
    assert ask(home, f"{QUESTION} Note it in api.") == ""
    (home.project("globex") / "src/app/api").mkdir(parents=True)
    (home.project("globex") / "src/app/api/routes.py").touch()
    assert ask(home, f"{asked} in api?") == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "Start a new api project",
        "Add tests to this api repo",
        "Update the project api",
        "Log the errors in api calls",
        "Here is the ticket: copy it from the api repo",
        "Fix this\n```\nclone the api repository\n```",
    ],
)
def test_a_word_is_not_always_a_projects_name(prompt):
    assert "api" not in [name for names in typed_names(prompt) for name in names]


@pytest.mark.parametrize(("method", "field"), [("search", "query"), ("why", "target")])
def test_an_agents_tool_reads_another_project_only_by_its_argument(home, method, field):
    for name in ("acme", "one/app", "two/app"):
        home.chat(cwd=home.project(name)).turn(DECISION if name == "acme" else "Pick a font")

    def finds(**params):
        cwd = str(home.project("globex"))
        return REASON in json.dumps(home.call(method, cwd=cwd, **{field: QUESTION}, **params))

    assert finds()
    assert not finds(as_chat=True)
    assert not finds(as_chat=True, project=str(home.project("one/app")))
    assert finds(as_chat=True, project="acme") and finds(as_chat=True, project="*")
    with pytest.raises(UserError, match="no project is called 'nope'"):
        finds(as_chat=True, project="nope")
    with pytest.raises(UserError, match="several projects"):
        finds(as_chat=True, project="app")


def test_a_tool_started_in_another_folder_reads_its_chats_project(home):
    home.chat().turn(DECISION)
    tool = home.agent()  # a child of the hooks' parent

    assert REASON in json.dumps(home.call("search", query=QUESTION, as_chat=True, pid=tool.pid))


def test_sessions_imported_under_a_name_alone_reach_the_project_of_that_name(home):
    turns = [{"id": "t", "prompt": DECISION, "answer": "Noted."}]
    file = home.path / "sessions.jsonl"
    file.write_text(json.dumps({"session": "s", "time": 1e9, "project": "Acme", "turns": turns}))
    home.cli("import", file)

    assert REASON in ask(home, QUESTION, "acme")
    assert ask(home, QUESTION) == ""
