"""A chat with each interactive agent, in which reasons are given in every way that it offers.

Each function plays its chat and returns what was said in it, turn by turn.
"""

import json
import re
import threading
from typing import NamedTuple

from tests.hosts.model import Call, Hang, Say, text_of


class Words(NamedTuple):
    speaker: str
    occasion: str
    text: str


def prompt(text):
    return Words("user", "prompt", text)


def answer(text):
    return Words("agent", "answer", text)


POOL = prompt("Speed up the importer.")
REMARK = Words("agent", "remark", "I will batch the inserts because each commit waits for a flush.")
REFUSAL = Words("user", "refusal", "never raise the pool past ten because pgbouncer caps us at 12")
QUEUE = prompt("Add a job queue.")
ASKED = Words("agent", "dialog", "Which queue should we use?")
CHOSEN = Words("user", "dialog", "SQS because ops refuses to run another broker")
LOGIN = prompt("Plan the login.")
BAD_PLAN = Words("agent", "refused plan", "Keep logins in JWT cookies because they need no table.")
OBJECTION = Words("user", "refusal", "no JWT cookies because support must revoke a login at once")
PLAN = Words("agent", "plan", "Hash passwords with scrypt because bcrypt stops at 72 bytes.")
TOKENIZER = prompt("Rewrite the tokenizer.")
ASIDE = prompt("keep the tabs because Makefiles need them")
LAST_WORDS = Words("agent", "remark", "I dropped the regex lexer because it backtracks on quotes.")
THUMBNAILS = prompt("Shrink the thumbnails.")
CUT_SHORT = Words("agent", "remark", "I picked WebP because AVIF takes nine seconds an image.")
INVOICES = prompt("Look into the invoices.")
REPORT = Words("subagent", "report", "Invoices are rounded per line because the auditor insists.")
DONE = answer("That is done.")

# How a later chat asks for each of them.
QUESTIONS = {
    REMARK: "Why do we batch the inserts?",
    BAD_PLAN: "Why did we consider keeping logins in JWT cookies?",
    PLAN: "Why do we hash passwords with scrypt?",
    REPORT: "Why are invoices rounded per line?",
}

OPTIONS = [{"label": "Redis", "description": "fast"}, {"label": "Kafka", "description": "durable"}]
DIALOG = {"question": ASKED.text, "header": "Queue", "options": OPTIONS}
TASK = "Find out how we round."


class Stage:
    """An agent in its terminal, with a script for the chat and another for its subagents."""

    def __init__(self, agent, terminal, home):
        self.agent, self.terminal, self.home = agent, terminal, home
        self.script, self.subagent = [], []
        agent.model.converse({POOL.text: self.script, "": self.subagent})
        (agent.project / "db.py").write_text("POOL = 5\n")

    def begin(self, words, *replies):
        self.script.extend(replies)
        self.terminal.enter(words.text)

    def finish(self):
        """Wait for the turn's end, or the next prompt would count as typed in the middle of it."""
        still_open = "SELECT 1 FROM turns WHERE NOT closed"
        self.terminal.until(lambda: not self.script and not self.home.query(still_open))

    def held_command(self, name):
        """A command that runs until `release`, or until the test's files are removed."""
        return self.agent.shell(f"touch {name}; while test -e {name}; do sleep 0.1; done")

    def wait_until_running(self, name):
        self.terminal.until((self.agent.project / name).exists)

    def release(self, name):
        (self.agent.project / name).unlink()

    def remark_and_edit(self):
        edit = self.agent.edit("db.py", "POOL = 5", "POOL = 50")
        return [Say(REMARK.text), self.agent.read("db.py")], edit

    def type_in_mid_turn_and_stop(self, queued, *keys):
        last = [Say(LAST_WORDS.text), self.held_command("second")]
        self.begin(TOKENIZER, self.held_command("first"), last)
        self.wait_until_running("first")
        self.terminal.enter(ASIDE.text)
        if queued:
            self.terminal.see(queued)
        else:  # the screen has no word for it
            stored = "SELECT 1 FROM sayings WHERE text = ?"
            self.terminal.until(lambda: self.home.query(stored, ASIDE.text))
        self.release("first")
        self.wait_until_running("second")
        self.terminal.see(LAST_WORDS.text)  # a screen that lags still takes the aside for queued
        self.stop(keys)
        self.release("second")

    def stop_in_mid_sentence(self, *keys):
        self.begin(THUMBNAILS, Hang(after=f"{CUT_SHORT.text}\n"))
        self.terminal.see(CUT_SHORT.text)
        self.stop(keys)

    def stop(self, keys):
        for key, then in keys:
            self.terminal.press(key, then)
        self.finish()


def write_plan(plan):
    """Claude Code tells the model which file its plan goes in."""

    def reply(request):
        path = re.search(r"/\S+/plans/\S+?\.md", text_of(request))[0]
        return Call("Write", {"file_path": path, "content": plan.text})

    return reply


def with_claude_code(claude, home):
    with claude.interactive() as terminal:
        stage = Stage(claude, terminal, home)

        stage.begin(POOL, *stage.remark_and_edit(), Say(DONE.text))
        terminal.see("Do you want to make this edit")
        terminal.press("Down", "❯ 2. Yes")
        terminal.press("Down", "❯ 3. No")
        terminal.press("Tab", "3. No,")
        terminal.enter(REFUSAL.text)
        stage.finish()

        ask = Call("AskUserQuestion", {"questions": [DIALOG | {"multiSelect": False}]})
        stage.begin(QUEUE, ask, Say(DONE.text))
        terminal.see("3. Type something")
        terminal.press("3", "❯ 3.")
        terminal.enter(CHOSEN.text)
        stage.finish()

        show = Call("ExitPlanMode", {})
        plans = [write_plan(BAD_PLAN), show, write_plan(PLAN), show]
        stage.begin(LOGIN, Call("EnterPlanMode", {}), *plans, Say(DONE.text))
        terminal.see("3. Tell Claude what to change")
        terminal.press("3", "❯ 3.")
        terminal.enter(OBJECTION.text)
        terminal.see(PLAN.text)
        terminal.see("❯ 1. Yes")
        terminal.press("Down", "❯ 2. Yes, manually")
        terminal.press("Enter")
        stage.finish()

        stage.type_in_mid_turn_and_stop("queued", ("Escape", "Interrupted"))
        stage.stop_in_mid_sentence(("Escape", ""))

        may_report = threading.Event()
        stage.subagent.append(lambda _: may_report.wait(100) and Say(REPORT.text))
        task = {"description": "look", "prompt": TASK, "subagent_type": "general-purpose"}
        stage.begin(INVOICES, Call("Agent", task | {"run_in_background": True}), Say("Started."))
        stage.finish()
        stage.script.append(Say("It has reported."))
        may_report.set()
        terminal.until(lambda: home.query("SELECT 1 FROM turns WHERE answer LIKE '%reported.'"))
    return [
        [POOL, REMARK, REFUSAL, DONE],
        [QUEUE, ASKED, CHOSEN, DONE],
        [LOGIN, BAD_PLAN, OBJECTION, PLAN, DONE],
        [TOKENIZER, ASIDE, LAST_WORDS],
        [THUMBNAILS, CUT_SHORT],
        [INVOICES, REPORT, answer("Started.\n\nIt has reported.")],
    ]


def with_codex(codex, home):
    """Codex takes no words with a refusal: it ends the turn, and they are the next prompt."""
    with codex.interactive("--ask-for-approval", "on-request") as terminal:
        stage = Stage(codex, terminal, home)

        stage.begin(POOL, [Say(REMARK.text), codex.read("db.py")], Say(DONE.text))
        stage.finish()

        ask = Call("request_user_input", {"questions": [DIALOG | {"id": "queue"}]})
        stage.begin(QUEUE, ask, Say(DONE.text))
        terminal.see("None of the above")
        terminal.press("Down", "› 2.")
        terminal.press("Down", "› 3.")
        terminal.press("Tab", "to clear notes")
        terminal.enter(CHOSEN.text)
        stage.finish()

        stage.type_in_mid_turn_and_stop("to be submitted", ("Escape", "Conversation interrupted"))

        stage.subagent.append(Say(REPORT.text))
        spawn = Call("spawn_agent", {"message": TASK}, namespace="multi_agent_v1")

        def wait(request):
            started = json.loads(request["input"][-1]["output"])
            return Call("wait_agent", {"targets": [started["agent_id"]]}, namespace=spawn.namespace)

        stage.begin(INVOICES, spawn, wait, Say(DONE.text))
        stage.finish()
    return [
        [POOL, REMARK, DONE],
        [QUEUE, ASKED, CHOSEN, DONE],
        [TOKENIZER, ASIDE, LAST_WORDS],
        [INVOICES, REPORT, DONE],
    ]


def with_opencode(opencode, home):
    """OpenCode's terminal takes words with a refusal only when the call is a subagent's."""
    is_second = opencode.program == "opencode2"
    config = json.dumps({"permission": {"edit": "ask"}})
    with opencode.interactive(OPENCODE_CONFIG_CONTENT=config) as terminal:
        stage = Stage(opencode, terminal, home)

        remark, edit = stage.remark_and_edit()
        stage.subagent.extend([edit, Say(REPORT.text)])
        stage.begin(POOL, remark, opencode.subagent(TASK), Say(DONE.text))
        terminal.see("Permission required")
        terminal.press("Escape", "Tell OpenCode what to do differently")
        terminal.enter(REFUSAL.text)
        stage.finish()

        stage.begin(QUEUE, Call("question", {"questions": [DIALOG]}), Say(DONE.text))
        terminal.see("3. Type your own answer")
        terminal.press("3")
        if is_second:
            terminal.see("esc close")
        else:
            terminal.until(lambda: terminal.screen().count("Type your own answer") == 2)
        terminal.enter(CHOSEN.text)
        stage.finish()

        escapes = ("Escape", "again to interrupt"), ("Escape", "interrupted")
        stage.type_in_mid_turn_and_stop(None if is_second else "QUEUED", *escapes)
        stage.stop_in_mid_sentence(*escapes)
        # The words may follow the turn's end, and closing the terminal kills the plugin.
        terminal.until(lambda: home.query("SELECT 1 FROM sayings WHERE text = ?", CUT_SHORT.text))
    return [
        [POOL, REMARK, REFUSAL, REPORT, DONE],
        [QUEUE, ASKED, CHOSEN, DONE],
        [TOKENIZER, ASIDE, LAST_WORDS],
        [THUMBNAILS, CUT_SHORT],
    ]
