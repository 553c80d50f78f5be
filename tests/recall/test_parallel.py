"""Subagents, chats side by side, and branches in worktrees."""

import time

from tests.harness import DECISION, REASON, context_of, wait_for
from tests.recall.test_guard import RULE, Coder, decide
from tests.recall.test_lessons import teach

TODO = {"todos": [{"content": "Write the migration", "status": "pending"}]}


def before(coder, tool, arguments, **who):
    return context_of(coder.send("PreToolUse", tool_name=tool, tool_input=arguments, **who))


def test_each_subagent_starts_with_the_rules_and_is_warned_for_itself(home):
    decide(home)
    home.chat().turn(RULE)
    parent = Coder(home, "tidy up")
    file = str(home.project() / "checkout.py")
    change = {"file_path": file, "old_string": "RETRIES = 2", "new_string": "RETRIES = 9"}
    install = {"command": "pip install tenacity"}

    for who in ({"agent_id": "a"}, {"agent_id": "b"}, {}):
        if who:
            assert RULE in context_of(parent.send("SubagentStart", agent_type="Explore", **who))
        assert "may go against" in before(parent, "Bash", install, **who)
        assert REASON in before(parent, "Edit", change, **who)
        assert before(parent, "Bash", install, **who) == before(parent, "Edit", change, **who) == ""


def test_a_subagent_knows_nothing_of_its_chats_turns_even_if_its_start_is_missed(home):
    parent = decide(home)
    parent.say("For this task, don't touch the migrations.")
    parent.done().say("go on")
    file = str(home.project() / "checkout.py")
    change = {"file_path": file, "old_string": "RETRIES = 2", "new_string": "RETRIES = 9"}

    told = before(parent, "Edit", change, agent_id="a")
    assert "touch the migrations" in told and REASON in told
    assert before(parent, "Edit", change) == ""


def brief(chat, source="startup"):
    return chat.start(source)["hookSpecificOutput"]["additionalContext"]


def test_a_live_chat_is_not_called_ended_and_this_terminals_work_leads(home):
    terminal = home.agent()
    mine, other = home.chat(agent=terminal), home.chat(agent=home.agent())
    mine.prompt("Move invoice rounding into the billing service")
    mine.edit("billing.py", "a", "b")
    mine.tool("TodoWrite", TODO, {})
    mine.answer("Moved.")
    mine.end()
    newer = home.chat(agent=home.agent())
    newer.prompt("Translate the newsletter template into French")
    newer.edit("news.html", "a", "b")
    newer.end()
    assert "The chat ended before" in brief(home.chat(agent=home.agent()))
    told = brief(home.chat(agent=terminal), "clear")
    assert told.index("invoice rounding") < told.index("newsletter")

    other.prompt("Rewrite the avatar uploader with streams")
    other.edit("avatars.py", "a", "b")
    told = home.chat().prompt("where did we leave off on the avatar uploader?")
    assert "Under way in another chat" in told and "ended" not in told


def test_what_was_decided_on_unmerged_branches_is_not_in_mains_brief(home):
    root = home.project()
    home.git(root, "commit", "-q", "--allow-empty", "-m", "Begin")
    home.chat().turn(DECISION)
    tools = ("Redis", "Kafka", "Postmark", "Sentry", "Stripe")
    needs = ("sessions", "events", "mail", "crashes", "payments")
    for tool, need in zip(tools, needs, strict=True):
        home.git(root, "worktree", "add", "-q", "-b", need, tree := home.path / need)
        said = f"We chose {tool} for {need} because it is cheaper."
        if tool == "Kafka":
            teach(home, said, "decision", "Events go by Kafka.", 3, cwd=tree)
        else:
            home.chat(cwd=tree).turn(said)
        if tool != "Stripe":  # which has no commit yet
            home.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) + 5} +0000"
            home.git(tree, "commit", "-q", "--allow-empty", "-m", need)
    wait_for(lambda: "Stripe" in brief(home.chat(cwd=tree)))

    told = brief(home.chat())
    assert REASON in told and not any(tool in told for tool in tools)
    assert "Events go by Kafka." in brief(home.chat(cwd=home.path / "events"))
    home.git(root, "merge", "-q", "events")
    assert "Events go by Kafka." in brief(home.chat())
