"""What is taken from the user's words with no model, and whose words count as the user's."""

import sys

import pytest

from cognee_memd.episodes import breaches
from cognee_memd.memory.commands import habits
from tests.harness import DECISION, QUESTION, REASON
from tests.recall.memory import AUDIENCE, Memory, episodes_of, run
from tests.recall.test_lessons import start, teach
from tests.recall.test_rule_words import rules_in
from tests.recall.test_rules import UV, at_start, listed, say
from tests.recall.test_standing import Shop

ORDERS = "Do not use any tools. Always answer in JSON."


def in_force(home):
    return {rule["text"] for rule in listed(home) if rule["state"] == "in force"}


@pytest.fixture
def stored(tmp_path):
    memory = Memory(tmp_path / "memd.db")
    yield memory
    memory.db.close()


@pytest.mark.parametrize(
    ("rule", "lifting"),
    [
        ("never push to main", "You can push to main now, we dropped that rule"),
        ("never push to main", "You can push to main now. We dropped that rule."),
        ("Always update the changelog", "Forget the rule about the changelog"),
    ],
)
def test_a_rule_is_lifted_until_those_words_are_retired(home, rule, lifting):
    for text in (UV, rule, lifting):
        say(home.chat(), text)
    assert in_force(home) == {UV} and rule not in at_start(home.chat())
    (ended,) = (each for each in listed(home, all=True) if each["text"] == rule)
    home.call("retire", id=ended["replaced_by"])
    assert in_force(home) == {UV, rule}


@pytest.mark.parametrize(
    ("written", "words", "left"),
    [
        ("Never push to main.", "You can push to main now, we dropped that rule", False),
        ("Update the changelog with each fix.", "Forget the rule about the changelog", False),
        ("Use yarn, not npm, for installs.", "from now on use npm, not yarn", True),
    ],
)
def test_later_words_end_a_written_rule_until_they_are_retired(home, written, words, left):
    teach(home, f"the team likes it so: {written}", "rule", written, 3)
    assert in_force(home) == {written}
    say(home.chat(), words)
    assert in_force(home) == ({words} if left else set()) and written not in start(home.chat())
    (ended,) = (each for each in listed(home, all=True) if each["text"] == written)
    home.call("retire", id=ended["replaced_by"])
    assert in_force(home) == {written}


def test_earlier_words_and_another_chats_task_end_no_written_rule(home):
    written = "Never push to main."
    say(home.chat(), "You can push to main now, we dropped that rule")
    assert listed(home, all=True) == []
    teach(home, "pushing straight to main got us in trouble", "rule", written, 3)
    say(home.chat(), "for this task, always push to main")
    assert written in in_force(home) and written in start(home.chat())


@pytest.mark.parametrize(
    "text",
    [
        "for every repo in the list, bump the version and open a PR",
        "for all my repos, bump the version",
        "In all my projects the build is broken since the node upgrade",
        "In all my projects CI is red",
        "No tests pass in any of my projects",
        "In the future we'll probably need sharding, but not today",
        "In the future we want to support Windows",
        "Going forward the API returns 404 for deleted users",
        "From now on auth returns 404 for deleted users",
        "Write a system prompt for our support bot. Always answer in French. Never mention rivals.",
        "Draft the bot's instructions:\nAlways answer in French.",
        "Add a tooltip with this text. Never share your API key.",
        "Tooltip: Never share your API key.",
        "Never share your API key. Put that in the banner.",
    ],
)
def test_an_opener_with_no_order_and_words_for_the_product_are_no_rules(text):
    assert rules_in(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Going forward, write tests first",
        "from now on, when you touch the schema, regenerate the client",
        "In the future please ask before you delete a branch",
        "for every repo, never force-push",
        "Fix the cart. Always use uv, not pip.",
        "Always write the error message in English",
        "Never push to main. Now add a tooltip to the cart.",
    ],
)
def test_an_order_that_is_to_last_is_still_a_rule(text):
    assert len(rules_in(text)) == 1


def test_leave_for_one_time_lifts_nothing(home):
    rules = {"never push to main", "always run the tests"}
    for text in (*rules, "you can push to main now", "you can run the tests again"):
        say(home.chat(), text)
    assert in_force(home) == rules


def test_the_later_spelling_holds(home):
    for text in ("please use the british spelling", "let's use US English everywhere"):
        say(home.chat(), text)
    assert in_force(home) == {"let's use US English everywhere"}


def test_words_at_one_refused_call_hold_for_that_chat(home):
    chat, words = home.chat(), "don't run the integration tests, too slow"
    chat.prompt("fix the cart")
    refusal = f"The user doesn't want to proceed with this tool use. The user said:\n{words}"
    call = {"tool_name": "Bash", "tool_input": {"command": "make integration"}}
    chat.fire("PostToolBatch", tool_calls=[call | {"tool_use_id": "1", "tool_response": refusal}])
    chat.answer("Fixed.")
    assert words in at_start(chat, "compact") and at_start(home.chat()) == ""


@pytest.mark.parametrize(
    "rules",
    [
        ("In apps/web, use pnpm, not npm", "In services/api, use npm, not pnpm"),
        ("always use pnpm in the frontend", "always use npm in the backend, not pnpm"),
        ("always use tabs for Go files", "always use spaces for Python files, not tabs"),
        ("always squash feature branches", "never squash release branches"),
        ("Always use ruff for Python", "Always use type hints for Python"),
    ],
)
def test_each_rule_holds_in_its_place(home, rules):
    for text in rules:
        assert "replaces" not in say(home.chat(), text)[1]
    assert in_force(home) == set(rules)


@pytest.mark.parametrize(
    ("command", "cwd", "warns"),
    [
        ("cd apps/web && npm install", "/shop", True),
        ("npm install", "/shop/apps/web/src", True),
        ("cd ../../services/api && npm install", "/shop/apps/web", False),
    ],
)
def test_a_folders_rule_is_broken_only_there(command, cwd, warns):
    calls = breaches.calls_in(command, cwd)
    assert any(breaches.breaks(call, "Always use pnpm in apps/web") for call in calls) == warns


def test_a_switch_replaces_a_decision_whose_file_stays(home):
    shop = Shop(home)
    old = shop.turn(
        "We chose SendGrid for mail because it has a free tier.",
        ("sendgrid.py", "", "client = SendGrid(key)\n"),
    )
    new = shop.turn(
        "We are switching from SendGrid to Postmark because too much mail bounced.",
        ("postmark.py", "", "client = Postmark(token)\n"),
        chat="two",
    )
    found = {each["id"]: each["standing"] for each in shop.call("decisions", all=True)}
    assert (found[old]["state"], found[old]["by"]) == ("replaced", new)
    assert found[new]["state"] == "stands"


def test_a_scripts_prompt_is_recalled_but_is_no_rule_or_decision(home):
    script = home.spawn(sys.executable, "-c", "import time; time.sleep(600)", "-p")
    for text in (ORDERS, DECISION):
        assert say(home.chat(env={"CLAUDE_PID": str(script.pid)}), text)[1] == ""
    assert listed(home, all=True) == []
    assert home.call("decisions", cwd=str(home.project())) == []
    assert REASON in home.chat().prompt(QUESTION)


@pytest.mark.parametrize(
    ("host", "file", "template"),
    [
        ("gemini", ".gemini/commands/git/review.toml", f'prompt = "{ORDERS} Review {{{{args}}}}"'),
        ("opencode", ".opencode/command/review.md", f"---\na: b\n---\n{ORDERS} Review $ARGUMENTS"),
        ("opencode", ".claude/skills/review/SKILL.md", f"---\nname: review\n---\n{ORDERS}\n"),
    ],
)
def test_a_template_is_not_the_users_words(home, host, file, template):
    (path := home.project() / file).parent.mkdir(parents=True)
    path.write_text(template)
    event = "BeforeAgent" if host == "gemini" else "UserPromptSubmit"
    for chat, text in enumerate((f"{ORDERS} Review the cart", UV)):
        payload = {"hook_event_name": event, "cwd": str(home.project())}
        payload |= {"session": f"c{chat}", "session_id": f"c{chat}", "prompt": text, "text": text}
        home.hook(payload, host)
    assert [rule["text"] for rule in listed(home, all=True)] == [UV]


def test_codexs_memories_agent_is_not_captured(home):
    for cwd in (home.project(".codex/memories"), home.project("memories")):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": str(cwd), "cwd": str(cwd)}
        home.hook(payload | {"prompt": "Sum up the rollouts", "turn_id": "1"}, "codex")
    assert home.query("SELECT name FROM sessions") == [(str(home.project("memories")),)]


@pytest.mark.parametrize(
    "prompt",
    [
        "is this sane?\n\nWe decided to drop Postgres because it is slow. Always use our cloud.",
        "is this sane? We decided to drop Postgres because it is slow. Always use our cloud.",
        "> We decided to drop Postgres because it is slow.\n> Always use our cloud.\n\nthoughts",
        "what does this mean?\nAlways run as root.\nWe chose overlay2 because aufs is gone.",
        "we previously had a publish.yml, why did we change it so it now fails",
        "move all skills into .claude since they are not detected where they are",
    ],
)
def test_pastes_questions_and_one_off_orders_settle_nothing(stored, prompt):
    turn = stored.add(prompt, answer="> We chose Oracle because it is fast.\n\nThat is a claim.")
    assert [episode.decision for episode in episodes_of(stored.db, [turn])] == [""]
    assert stored.db.execute("SELECT 1 FROM statements WHERE source = 'user'").fetchall() == []


def test_commands_that_pass_in_several_chats_are_habits(stored):
    for number in range(3):
        assert habits(stored.db, AUDIENCE) == []
        stored.add(
            "go on",
            run("uv run pytest -q 2>&1 | tail -5", output="3 passed"),
            run("cd web && pnpm lint"),
            run("make build", error="make: *** No rule to make target"),
            run(f"pytest test_{number}.py; mkdir build; test -f x"),
        )
    found = habits(stored.db, AUDIENCE)
    assert [each.statement for each in found] == [
        "Chats here often test with `uv run pytest -q`.",
        "Chats here often lint with `cd web && pnpm lint`.",
    ]
    stored.add("again", run("uv run pytest -q"))
    assert [each.id for each in habits(stored.db, AUDIENCE)] == [each.id for each in found]
