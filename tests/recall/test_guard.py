import base64
import json
import uuid

import pytest

from cognee_memd.domain.lessons import Lesson
from cognee_memd.episodes.breaches import breaks, calls_in
from cognee_memd.episodes.occasions import concerning
from cognee_memd.rpc.client import Client
from tests.harness import DECISION, REASON, context_of, hook_params, wait_for

START = "RETRIES = 3\nTIMEOUT = 5\n"
BANNED = "The gateway bans a client on its third attempt."
RULE = "Always use uv, not pip."


class Coder:
    """A chat whose calls really change the files, and that fires both hooks of each."""

    def __init__(self, home, prompt="go on", before=True):
        self.chat, self.root, self.before = home.chat(), home.project(), before
        self.home = home
        self.say(prompt)

    def send(self, event, **fields):
        return reply(self.home, self.chat.payload(event, **fields))

    def say(self, prompt):
        self.chat.prompt_id = str(uuid.uuid4())
        self.send("UserPromptSubmit", prompt=prompt)

    def call(self, tool, effect=lambda: None, **arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        told = self.send("PreToolUse", **call) if self.before else ""
        effect()
        return context_of(told) + context_of(self.send("PostToolUse", **call, tool_response={}))

    def edit(self, old, new, path="checkout.py"):
        file = self.root / path
        text = file.read_text()
        assert old in text
        change = {"file_path": str(file), "old_string": old, "new_string": new}
        return self.call("Edit", lambda: file.write_text(text.replace(old, new)), **change)

    def write(self, content, path="checkout.py"):
        file = self.root / path
        return self.call(
            "Write", lambda: file.write_text(content), file_path=str(file), content=content
        )

    def run(self, command):
        return self.call("Bash", command=command)

    def done(self, answer="Done."):
        self.send("Stop", last_assistant_message=answer)
        self.home.call("why", target="checkout.py", cwd=str(self.root))  # waits for deriving
        return self


def reply(home, payload, host="claude-code"):
    """Straight to the socket, which is quicker than the shim."""
    params = hook_params(payload, host, home.env)
    request = {"jsonrpc": "2.0", "id": 1, "method": "hook", "params": params}
    result = Client(home.env, start=False).send(json.dumps(request).encode() + b"\n", 60)
    return base64.b64decode(result["stdout"]).decode()


def decide(
    home, prompt=DECISION, answer="Done.", start=START, old="RETRIES = 3", new="RETRIES = 2"
):
    (home.project() / "checkout.py").write_text(start)
    coder = Coder(home, prompt)
    assert coder.edit(old, new) == ""
    return coder.done(answer)


def first_id(home):
    return home.query("SELECT id FROM turns ORDER BY seq")[0][0]


def test_it_speaks_once_for_the_line_and_not_beside_it(home):
    decide(home)
    later = Coder(home)
    assert later.edit("RETRIES = 2\nTIMEOUT = 5", "RETRIES = 2\nTIMEOUT = 9") == ""
    assert later.edit("RETRIES = 2", "RETRIES=2") == ""
    told = later.edit("RETRIES=2", "RETRIES = 2 * 4")
    assert (told.count(REASON), first_id(home) in told, len(told.splitlines())) == (1, True, 4)
    assert later.write("RETRIES = 2\n") + later.edit("RETRIES = 2", "RETRIES = 7") == ""


@pytest.mark.parametrize("in_one_turn", [True, False])
def test_a_line_that_was_put_back_is_still_guarded(home, in_one_turn):
    decide(home)
    for _ in range(2):
        heeding = Coder(home)
        assert heeding.edit("RETRIES = 2", "RETRIES = 5").count(REASON) == 1
        if not in_one_turn:
            heeding.done().say("undo that")
        heeding.edit("RETRIES = 5", "RETRIES = 2")
        heeding.done()

    assert REASON in Coder(home).run("rm checkout.py")


def test_a_line_that_was_put_back_for_a_new_reason_gets_that_one(home):
    decide(home)
    other = Coder(home)
    other.edit("RETRIES = 2", "RETRIES = 5")
    other.done().say("Set the retries to two, because the bank charges us for each attempt.")
    other.edit("RETRIES = 5", "RETRIES = 2")
    other.done()

    told = Coder(home).edit("RETRIES = 2", "RETRIES = 9")

    assert "the bank charges us" in told
    assert REASON not in told


def test_the_writer_is_told_only_after_each_compaction(home):
    coder = decide(home)
    coder.say("go on")
    assert coder.run("rm checkout.py") == ""
    for _ in range(2):
        coder.send("SessionStart", source="compact")
        assert REASON in coder.run("rm checkout.py")
        assert coder.run("rm checkout.py") == ""


def test_the_real_shim_gets_context_and_no_permission(home):
    decide(home)
    change = {"file_path": "checkout.py", "edits": [{"old_string": "= 2", "new_string": "= 5"}]}
    printed = home.chat().fire("PreToolUse", tool_name="MultiEdit", tool_input=change)
    assert REASON in context_of(printed)
    fields = {name: list(value) for name, value in json.loads(printed).items()}
    assert fields == {"hookSpecificOutput": ["hookEventName", "additionalContext"]}


def test_it_is_logged_and_never_captured_again(home):
    decide(home)
    later = Coder(home)
    told = later.edit("RETRIES = 2", "RETRIES = 5")
    later.done(f"{told}Raised.")
    logged = "SELECT id FROM injections JOIN injected ON injection = seq WHERE occasion = 'guard'"
    assert wait_for(lambda: home.query(logged)) == [(first_id(home),)]
    assert home.query("SELECT answer FROM turns ORDER BY seq") == [("Done.",), ("Raised.",)]


@pytest.mark.parametrize("before", [True, False], ids=["before", "the release's hook lines"])
def test_a_write_over_a_long_file(home, before):
    filler = "".join(f"VALUE_{n} = {n}\n" for n in range(900))
    decide(home, start=filler + START + filler)
    later = Coder(home, before=before)
    assert later.write(f"{filler}RETRIES = 2\n{filler}") == ""
    assert REASON in later.write(filler)


def test_shell_edits(home):
    decide(home)
    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Update File: checkout.py\n-RETRIES = 2\nE"
    for command in (
        "sed -i 's/RETRIES = 2/RETRIES = 5/' checkout.py",
        r"sed -i '' -e 's/\(RETRIES = \)[0-9]\+/\15/' checkout.py",
        "sed -i '/^RETRIES/d' checkout.py",
        "sed -i 1d checkout.py",
        r"perl -pi -e 's/S = \d+/S = 9/' checkout.py",
        "cat > checkout.py <<E\nTIMEOUT = 5\nE",
        "cd . && git rm checkout.py",
        patch,
    ):
        assert REASON in Coder(home).run(command), command
    later = Coder(home)
    for command in (
        "sed -i 's/5/9/' checkout.py",
        "sed -i 2d checkout.py",
        "sed -i -E 's/(unclosed/x/' checkout.py",
        "echo 'DEBUG = 1' >> checkout.py",
        "git rm --cached checkout.py",
        "git mv checkout.py pay.py",
        "rm other.py",
    ):
        assert later.run(command) == "", command


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_codexs_patches(home, event):
    root = decide(home).root

    def patch(body):
        call = {"tool_name": "apply_patch", "tool_input": {"command": f"*** Begin Patch\n{body}"}}
        return context_of(reply(home, home.chat().payload(event, **call), "codex"))

    update = "*** Add File: a.py\n+A = 1\n*** Update File: checkout.py\n"
    assert REASON in patch(f"{update}@@\n-RETRIES = 2\n+RETRIES = 5\n TIMEOUT = 5\n")
    assert patch(f"{update}@@\n RETRIES = 2\n-TIMEOUT = 5\n") == ""
    assert patch(f"{update}*** Move to: pay.py\n@@\n-TIMEOUT = 5\n") == ""
    if event == "PostToolUse":
        (root / "checkout.py").unlink()
    assert REASON in patch("*** Delete File: checkout.py\n*** End Patch")


@pytest.mark.parametrize(
    "prompt",
    [
        "把重试次数改成2，第三次请求会压垮测试网关。",
        "Setz die Wiederholungen auf zwei, sonst bricht das Gateway beim dritten Versuch zusammen.",
        "Nur zwei Versuche, weil das Gateway sonst überlastet.",
        "Ustaw dwie próby. Trzecia przeciąża bramkę testową banku.",
        "Set retries to 2. A third attempt overloads the test gateway.",
        "make it 2 by default. nagios checks look at exit code 2",
        "jenkins bounces anything slower, go with 2",
        "2 retries - the bank locks the card after that",
    ],
)
def test_a_reason_in_any_language(home, prompt):
    decide(home, prompt)
    assert prompt in Coder(home).edit("RETRIES = 2", "RETRIES = 5")


@pytest.mark.parametrize(
    "prompt",
    [
        "Set retries to 2.",
        "把重试次数改成2。",
        "Setz das bitte auf zwei.",
        "make it 2 by default. then rename foo to bar and update docs, thanks a lot",
        "retries are 3 now. make it 2",
    ],
)
def test_a_change_with_no_reason_is_not_guarded(home, prompt):
    decide(home, prompt)
    assert Coder(home).edit("RETRIES = 2", "RETRIES = 5") == ""


def commit(home, text, *message):
    (home.project() / "checkout.py").write_text(text)
    home.git(home.project(), "add", "-A")
    home.git(home.project(), "commit", "-q", *(f"-m{each}" for each in message))


def with_history(home):
    commit(home, START + "POOL_SIZE = 4\n", "Add the checkout")
    commit(home, "RETRIES = 2\nTIMEOUT = 5\nPOOL_SIZE = 4\n", "Retry twice", BANNED)
    commit(home, "RETRIES = 2\nTIMEOUT = 9\nPOOL_SIZE = 4\n", "Raise the timeout to 9")
    commit(home, "RETRIES = 2\nTIMEOUT = 9\nPOOL_SIZE = 8\n", "Grow the pool", "Set its size to 8.")
    Coder(home).done()
    wait_for(lambda: BANNED in home.cli("why", "checkout.py", cwd=home.project()).stdout)


@pytest.mark.parametrize("before", [True, False], ids=["before", "after"])
def test_a_commit_explains_the_line_that_no_chat_wrote(home, before):
    with_history(home)
    later = Coder(home, before=before)
    assert later.edit("TIMEOUT = 9", "TIMEOUT = 1") + later.edit("SIZE = 8", "SIZE = 1") == ""
    told = later.edit("RETRIES = 2", "RETRIES = 5")
    assert BANNED in told and "its commit said" in told


def test_a_commit_is_not_quoted_for_a_line_that_a_chat_wrote(home):
    commit(home, START, "Add the checkout")
    decide(home)
    commit(home, "RETRIES = 2\nTIMEOUT = 5\n", "Retry twice", BANNED)
    Coder(home).done()
    wait_for(lambda: BANNED in home.cli("why", "checkout.py", cwd=home.project()).stdout)
    told = Coder(home).edit("RETRIES = 2", "RETRIES = 5")
    assert REASON in told and BANNED not in told


def test_resolving_a_conflict_explains_no_line(home):
    conflict = "<<<<<<< HEAD\nRETRIES = 3\n=======\nRETRIES = 4\n>>>>>>> main"
    decide(home, "the branch has merge conflicts. fix them", start=conflict, old=conflict)
    assert Coder(home).edit("RETRIES = 2", "RETRIES = 5") == ""


def test_each_line_gets_its_own_reason(home):
    slow = "Set the timeout to 30 seconds, because the banks are slow."
    decide(home, f"{DECISION} {slow}", old=START, new="RETRIES = 2\nTIMEOUT = 30\n")
    later = Coder(home)
    timeout, retries = later.edit("TIMEOUT = 30", "TIMEOUT = 1"), later.edit("RETRIES = 2", "")
    assert [(slow in told, REASON in told) for told in (timeout, retries)] == [(1, 0), (0, 1)]


def test_a_reason_given_afterwards(home):
    coder = decide(home, "Set retries to 2.")
    coder.say(f"For the record, that is because {REASON}.")
    coder.done("Noted.")
    assert REASON in Coder(home).edit("RETRIES = 2", "RETRIES = 5")


def test_the_same_line_in_another_place_gets_nothing(home):
    start = "[pay]\nRETRIES = 3\n[mail]\nRETRIES = 2\n"
    root = decide(home, start=start, old="[pay]\nRETRIES = 3", new="[pay]\nRETRIES = 2").root
    (root / "mail.py").write_text("RETRIES = 2\n")
    later = Coder(home)
    assert later.edit("RETRIES = 2", "RETRIES = 5", "mail.py") == ""
    assert later.edit("[mail]\nRETRIES = 2", "[mail]\nRETRIES = 5") == ""
    assert REASON in later.edit("[pay]\nRETRIES = 2", "[pay]\nRETRIES = 5")


ONE_LINE = "client = Client(url='https://pay', retries=2, timeout=5)\n"
WRAPPED = 'client = Client(\n    url="https://pay",\n    retries=2,\n    timeout=5,\n)\n'


def test_it_follows_a_rename_and_a_formatter(home):
    root = decide(home, start="client = Client()\n", old="client = Client()\n", new=ONE_LINE).root
    (root / "checkout.py").unlink()
    (root / "pay.py").write_text(WRAPPED)
    assert REASON in Coder(home).edit("retries=2", "retries=5", "pay.py")


def test_why_looks_past_the_chat_that_rewrapped_a_line(home):
    root = decide(home, start="client = Client()\n", old="client = Client()\n", new=ONE_LINE).root
    for step in range(2):
        home.git(root, "add", "-A")
        home.git(root, "commit", "-qm", "Work")
        if not step:
            formatter = Coder(home, "Format the code")
            assert formatter.edit(ONE_LINE, WRAPPED) == ""
            formatter.done()
    found = home.call("why", target="checkout.py:3", cwd=str(root))["episodes"]
    assert [(each["trigger"], each["match"]) for each in found] == [(DECISION, "wrote this line")]


def test_a_read_and_why_follow_an_uncommitted_git_mv(home):
    root = decide(home).root
    home.git(root, "add", "-A")
    home.git(root, "mv", "checkout.py", "pay.py")
    for target in ("pay.py", "pay.py:1"):
        assert home.call("why", target=target, cwd=str(root))["episodes"][0]["trigger"] == DECISION
    home.cli("index", root)
    assert wait_for(lambda: REASON in Coder(home).chat.before_read("pay.py"))


def test_the_users_marks_count(home):
    decide(home)
    home.execute("UPDATE turns SET correction = 'It is the bank that allows only two.'")
    told = Coder(home).run("rm checkout.py")
    assert ("allows only two" in told, REASON in told) == (True, False)
    home.execute("UPDATE turns SET replaced = 1")
    assert Coder(home).run("rm checkout.py") == ""


def test_a_replaced_reason_is_not_given(home):
    decide(home)
    for prompt, old, new in (
        ("Raise the checkout retries to 5 because the gateway was upgraded.", "= 2", "= 5"),
        ("put it back", "= 5", "= 2"),
    ):
        coder = Coder(home, prompt)
        coder.edit(f"RETRIES {old}", f"RETRIES {new}")
        coder.done()
    assert Coder(home).run("rm checkout.py") == ""


@pytest.mark.parametrize("before", [True, False], ids=["before", "the release's hook lines"])
def test_pip_install_against_the_uv_rule(home, before):
    Coder(home, RULE).done()
    later = Coder(home, "add tenacity", before)
    assert later.run("uv pip install tenacity") + later.run("pytest -q") == ""
    assert RULE in later.run("pip install tenacity")
    assert later.run("pip install httpx") == ""
    home.call("retire", id=first_id(home))
    assert Coder(home).run("pip install tenacity") == ""


@pytest.mark.parametrize(
    ("rule", "breaking", "keeping"),
    [
        ("always uv, not pip", "cd a && python3 -m pip install x", "git commit -m 'drop pip'"),
        ("always uv, not pip", "sudo pip3 install x", "grep -r pip docs"),
        ("Always use pnpm.", "npm install left-pad", "pnpm add left-pad"),
        ("Don't use npm or yarn here", "yarn build", "cat yarn.lock"),
        ("Never force push.", "git push -f origin x", "git push origin x"),
        ("never push to main", "git push origin main", "git push origin fix"),
        ("never push to main", "git push origin HEAD:main", "git push -u origin mail"),
        ("Never use --no-verify", "git commit --no-verify", "git commit -n1 verify.py"),
        ("Don't run terraform apply", "terraform apply", "terraform plan"),
    ],
)
def test_which_commands_break_a_rule(rule, breaking, keeping):
    broken = [any(breaks(c, rule) for c in calls_in(command)) for command in (breaking, keeping)]
    assert broken == [True, False]


def test_a_command_that_repeats_a_dropped_attempt(home):
    (home.project() / "client.py").write_text("HTTP2 = False\n")
    coder = Coder(home, "try http2 on a branch")
    coder.run("git checkout -b http2 && uv add h2 && pytest -q")
    coder.edit("False", "True", "client.py")
    coder.done("We now use HTTP/2, because it saves a round trip.")
    coder.say("meh, corp proxy chokes on it. bin it")
    coder.run("git checkout main && git branch -D http2")
    coder.done()
    later = Coder(home)
    assert later.run("pytest -q") + later.run("uv add rich") == ""
    assert "corp proxy chokes" in later.run("pip install 'h2>=4'")


def test_another_repositorys_reason_is_not_told_but_a_nested_ones_is(home):
    decide(home)
    coder = Coder(home)
    coder.chat = home.chat(cwd=home.project("blog"))
    coder.say("go on")
    assert coder.edit("RETRIES = 2", "RETRIES = 5") == ""

    (home.project() / "checkout.py").write_text("RETRIES = 2\n")
    coder.root = home.project().rename(home.project("blog") / "shop")
    coder.chat = home.chat(cwd=home.project("blog"))
    coder.say("go on")
    assert REASON in coder.edit("RETRIES = 2", "RETRIES = 7")


@pytest.mark.parametrize(
    ("command", "is_broken"), [("grep id a.json", True), ("grep id a.py", False)]
)
def test_a_rule_for_one_case_needs_a_sign_of_that_case(command, is_broken):
    assert breaks(calls_in(command)[0], "When reading json, never use grep.") == is_broken


def test_a_written_rule_against_a_whole_command_spares_its_program():
    rule = Lesson(id="a", kind="rule", statement="Use the global tool, not `bun run`.")
    assert not concerning([rule], calls_in("bun install")[0])
    rule = Lesson(id="a", kind="rule", statement="Install with pnpm, never with `bun`.")
    assert concerning([rule], calls_in("bun install")[0])
