"""What counts as unfinished, and each host's todo list."""

import json

import pytest

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Step, Todo
from cognee_memd.episodes.work import resumes
from cognee_memd.hosts import HOSTS
from cognee_memd.memory.audience import Audience
from cognee_memd.recall import at_start
from tests.recall.memory import SHOP, edit, run

GOAL = "Move invoice rounding into the billing service"
EDIT = edit("billing.py", "round(total)", "to_cents(total)")
FAILS = run("pytest tests/test_billing.py", "AssertionError: 10.01 != 10.00")
NEXT = (
    "I moved the rounding into one helper in the billing service.\n\nNext step: the credit notes."
)
ON_MAIN = Audience("d", Project(SHOP.id, branch="main"))


def call(tool, output="", **arguments):
    return Step(tool=tool, action="other", input=json.dumps(arguments), output=output)


TODOS = call("TodoWrite", todos=[{"content": "Backfill old invoices", "status": "pending"}])


def unfinished(memory):
    return at_start.unfinished(memory.db, ON_MAIN)


def whole(tool, key, field):
    states = {"One": "completed", "Two": "in_progress"}
    return [call(tool, **{key: [{field: text, "status": s} for text, s in states.items()]})]


@pytest.mark.parametrize(
    ("host", "steps"),
    [
        ("claude-code", whole("TodoWrite", "todos", "content")),
        ("codex", whole("update_plan", "plan", "step")),
        ("opencode", whole("todowrite", "todos", "content")),
        (
            "claude-code",
            [
                call("TaskCreate", "Task #1 created successfully: One"),
                call("TaskCreate", "task: id: 2\nsubject: Two\ndescription: More"),
                call("TaskUpdate", taskId="1", status="completed"),
                call("TaskUpdate", taskId="2", status="in_progress"),
                call("TaskUpdate", taskId="9", status="pending"),
            ],
        ),
        (
            "cursor",
            [
                call("TodoWrite", todos=[{"id": 1, "content": "One"}, {"id": 2, "content": "Two"}]),
                call("TodoWrite", merge=True, todos=[{"id": 1, "status": "completed"}]),
                call("TodoWrite", merge=True, todos=[{"id": 2, "status": "in_progress"}]),
            ],
        ),
    ],
)
def test_each_hosts_todo_list_is_read(host, steps):
    todos = {}
    for step in steps:
        todos = HOSTS[host].todo_tools[step.tool](todos, step)
    assert list(todos.values()) == [Todo("One", "done"), Todo("Two", "in progress")]


@pytest.mark.parametrize(
    ("steps", "answer", "is_open"),
    [
        ([EDIT], "Done.", False),
        ([EDIT], NEXT, True),
        ([EDIT], "", True),
        ([EDIT, TODOS], "Done for now.", True),
        ([EDIT, FAILS], "One test still fails.", True),
        ([EDIT, FAILS, EDIT, run(FAILS.input)], "Fixed.", False),
        ([EDIT, FAILS, EDIT, run("pytest")], "Fixed.", False),
        ([EDIT, run("git commit -am rounding")], "", False),
        ([EDIT, TODOS, run("gh pr create --fill")], NEXT, False),
    ],
)
def test_what_one_turn_leaves_open(memory, steps, answer, is_open):
    memory.add(GOAL, *steps, answer=answer)
    assert [work.goal for work in unfinished(memory)] == [GOAL] * is_open


def test_work_that_was_thrown_away_is_not_unfinished(memory):
    memory.add(GOAL, EDIT, TODOS, FAILS, answer=NEXT, session="s")
    assert unfinished(memory)
    memory.add("meh, bin it", run("git reset --hard"), session="s")
    assert not unfinished(memory)


def test_a_command_that_passes_in_another_chat_no_longer_fails(memory):
    memory.add(GOAL, EDIT, FAILS, answer="One test still fails.")
    memory.add("run the billing tests", run(FAILS.input))
    assert not unfinished(memory)


def test_tweaks_outdate_nothing_but_real_work_outdates_a_next_step(memory):
    memory.add(GOAL, EDIT, answer=NEXT)
    for n in range(12):
        memory.add(f"Make heading {n} bold", edit(f"page{n}.css", "400", "700"))
    assert [work.next for work in unfinished(memory)] == ["Next step: the credit notes."]
    for n in range(3):
        memory.add(f"Add report {n}", edit(f"r{n}.py", "a", "b"), edit(f"r{n}.html", "a", "b"))
    assert not unfinished(memory)


def test_a_question_that_names_a_subject_gets_the_work_on_it(memory):
    memory.add(GOAL, EDIT, TODOS)
    memory.add("Rewrite the avatar uploader", edit("avatars.py", "a", "b"), answer=NEXT)

    def goals(question):
        return [w.goal for w in at_start.asked_for(memory.db, ON_MAIN, question)]

    assert goals("where did we leave off on the invoices?") == [GOAL]
    assert goals("where did we leave off with the newsletter?") == []
    assert len(goals("where did we leave off in the last session?")) == 2


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("so what had we been doing", True),
        ("where were we with the avatar uploader", True),
        ("Where does Prometheus get its targets from?", False),
        ("What has Stripe done to our webhooks?", False),
        ("leave off the trailing newline", False),
    ],
)
def test_a_question_with_a_subject_of_its_own_does_not_ask_for_the_work(prompt, expected):
    assert resumes(prompt) is expected


def test_a_long_chats_anchor_keeps_its_first_request(memory):
    memory.add(GOAL, EDIT, session="s")
    for n in range(45):
        memory.add("next file", edit(f"part{n}.py", "a", "b"), session="s")
    assert at_start.own_work(memory.db, Audience("d", SHOP, session=1)).goal == GOAL


@pytest.mark.parametrize(
    ("said", "steps", "is_open"),
    [
        ("still need docs for it but thats for tomorrow", [], True),
        ("ok good. we still have to backfill the old invoices", [], True),
        ("commit it, we'll do the credit notes next week", [run("git commit -am x")], True),
        ("fix the typo and leave the changelog for later", [EDIT], True),
        ("we still need to push", [run("git push")], False),
        ("I need the totals fixed for tomorrow", [EDIT], False),
        ("thanks, I'll be away tomorrow", [], False),
        ("do we still need the old helper?", [], False),
    ],
)
def test_what_the_user_leaves_for_later_is_unfinished(memory, said, steps, is_open):
    memory.add(GOAL, EDIT, session="s")
    memory.add(said, *steps, answer="Fine.", session="s")
    [work] = at_start.asked_for(memory.db, ON_MAIN, "where did we leave off?")
    assert (work.unfinished, bool(work.deferred)) == (is_open, is_open) and work.deferred in said


def test_it_is_no_longer_left_once_a_later_chat_takes_it_up(memory):
    memory.add(GOAL, EDIT, session="s")
    memory.add("still need docs for it but thats for tomorrow", session="s")
    memory.add("Make the heading bold", edit("page.css", "400", "700"))
    assert unfinished(memory)
    memory.add("write up the rounding", edit("docs/billing.md", "a", "b"))
    assert not unfinished(memory)


def test_a_failed_look_up_is_not_open_and_a_link_is_no_goal(memory):
    memory.add(GOAL, EDIT, Step(tool="Tool", ok=False, output="Error: no such file"), session="s")
    assert not unfinished(memory)
    link = "https://example.invalid/shop/pull/188#review-38"
    memory.add(link, EDIT, answer="", session="s")
    assert not unfinished(memory)  # the goal was answered, and the link names no other work
    memory.add(link, EDIT, TODOS, answer="", session="s")
    assert [(work.goal, work.request) for work in unfinished(memory)] == [(GOAL, "")]
