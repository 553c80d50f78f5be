"""What was hidden once stays hidden for the rest of that chat."""

import json

import msgspec
import pytest

from cognee_memd.base.problems import Problems
from cognee_memd.capture import scrub, spool
from cognee_memd.capture.intake import Intake
from cognee_memd.domain.export_lines import MAX_BATCH
from cognee_memd.privacy.hidden import MAX_CHATS, MAX_VALUES, Hidden, HiddenByChat
from cognee_memd.privacy.redact import Redactor
from cognee_memd.rpc.messages import HookParams
from cognee_memd.settings import Launches
from tests.harness import hook_params, wait_for
from tests.transfer.samples import bring, exported, lines, session, turn

ASKS = "I cannot connect. Please paste the password."


@pytest.fixture
def redactor():
    return Redactor().within(Hidden())


def test_private_text_is_not_stored_when_the_chat_repeats_it(home):
    chat = home.chat()
    chat.prompt("Fix the export for <private>account 4471-9920</private>")
    chat.fire("MessageDisplay", message_id="m", delta="Looking up 4471-9920 now.")
    chat.bash("./export --account=4471-9920", "wrote rows of 4471-9920")
    chat.edit("exports/4471-9920.py", "a = 1", "a = '4471-9920'")
    report = {"agent_id": "a", "agent_type": "Explore"}
    chat.fire("SubagentStop", **report, last_assistant_message="4471-9920 has no rows.")
    chat.answer("The export for Account 4471-9920 works.")
    chat.turn("Is 4471-9920 billed too?")
    stored = home.cli("export").stdout
    for kept in ("Looking up", "wrote rows of", "has no rows", "The export for", "billed too"):
        assert kept in stored
    assert not home.files_holding("4471-9920")

    home.chat().turn("Order 4471-9920 is another matter")
    assert home.files_holding("4471-9920")


def test_a_redacted_password_is_not_stored_when_a_command_uses_it(home):
    chat = home.chat()
    chat.prompt("The staging password is gingerharbor")
    chat.bash("./migrate staging gingerharbor")
    chat.answer("Migrated.")
    assert "./migrate staging [redacted]" in home.cli("export").stdout
    assert not home.files_holding("gingerharbor")


def test_a_secret_given_on_request_is_not_stored(home):
    chat = home.chat()
    chat.turn("Migrate staging", ASKS)
    chat.turn("gingerharbor", "Connected with gingerharbor.")
    question = "What is the deploy token?"
    chat.tool("AskUserQuestion", {"questions": []}, {"answers": {question: "mango-4417"}})
    assert question in home.cli("export").stdout
    assert not home.files_holding("gingerharbor") + home.files_holding("mango-4417")


def test_a_secret_from_a_denied_file_is_not_stored_when_repeated(home):
    chat = home.chat()
    chat.prompt("Why can it not connect?")
    chat.bash("cat .env", "DB_PASSWORD=mango4417\n")
    chat.answer("It sends mango4417, which has expired.")
    assert "which has expired" in home.cli("export").stdout
    assert not home.files_holding("mango4417")


def test_a_spooled_event_is_masked_before_it_is_stored(home):
    chat = home.chat()
    chat.prompt("Fix <private>account 4471-9920</private>")
    # As a relay does, in a process that has not seen the prompt.
    sent = hook_params(chat.payload("Stop", last_assistant_message="4471-9920 is fixed."))
    params = msgspec.json.decode(json.dumps(sent), type=HookParams)
    arrival = Intake(home.state, Launches(home.path), Problems()).receive(params)
    spool.put(home.state, arrival.record)
    wait_for(lambda: not spool.waiting(home.state))
    assert "[redacted] is fixed." in home.cli("export").stdout
    assert not home.files_holding("4471-9920")


def test_an_imported_chat_keeps_it_hidden_across_batches_and_reads_the_same_again(home):
    turns = [
        turn("open", "Look at 4471-9920", ASKS),
        turn("given", "gingerharbor", "Connected."),
        turn("private", "Fix <private>account 4471-9920</private>", "Fixed."),
        *(turn(f"t{number}", "Go on", "Done.") for number in range(MAX_BATCH)),
        turn("echo", "And now?", "Sent gingerharbor for 4471-9920."),
    ]
    text = lines(session(*turns))
    assert bring(home, text) == ({"added": len(turns)}, [])
    answers = {line["id"]: line["answer"] for line in exported(home)}
    assert answers["echo"] == "Sent [redacted] for [redacted]."
    assert not home.files_holding("gingerharbor")
    assert bring(home, text) == ({"known": len(turns)}, [])


@pytest.mark.parametrize(
    ("first", "echo", "gone"),
    [
        ("<private>account 4471-9920</private>", "id=44719920", "4471"),
        ("<private>card 4471 9920 1234</private>", "**4471 9920 1234**", "9920"),
        ("<private>my client is Globex</private>", "Globex's rows", "Globex"),
        ("<private>Ilse Marsh is leaving</private>", "Ask Ilse.", "Ilse"),
        ("<private>ilse@example.org owes us</private>", "To: ilse@example.org", "ilse"),
        ("<private>they are going broke. tell nobody</private>", "They are going broke", "broke"),
        ("<private>山田太郎</private>", "これは山田太郎の件", "山田"),
        ("DB_PASSWORD=p@ss/w0rd!", "tried p%40ss%2Fw0rd%21 there", "w0rd"),
        ("my password is hunter2", "./db -xhunter2", "hunter2"),
        ("my password is tulips", "./login --as 'tulips'", "tulips"),
    ],
)
def test_an_echo_is_hidden_in_other_spellings(redactor, first, echo, gone):
    assert gone in scrub.scrub_text(echo, redactor)
    scrub.scrub_prompt(first, redactor)
    assert gone not in scrub.scrub_text(echo, redactor)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("POSTGRES_PASSWORD=postgres", "We chose postgres because it locks rows. Use postgres."),
        ("password: test", "Run the test again; the latest tests pass."),
        ("<private>the</private>", "Fix the export"),
        ("<private>the export is for account 4471</private>", "The export of an account, 144710"),
        ("PASSWORD=8080", "It listens on 8080."),
        ('render --pwd "D:/shop"', "Built in D:/shop today"),
    ],
)
def test_an_ordinary_word_does_not_shred_the_chat(redactor, first, later):
    assert scrub.scrub_prompt(first, redactor) != first
    assert scrub.scrub_text(later, redactor) == later


@pytest.mark.parametrize(
    ("asked", "reply", "stored"),
    [
        (ASKS, "tulips", "[redacted]"),
        (ASKS, "here you go: `gingerharbor`", "here you go: `[redacted]`"),
        (ASKS, "it's mango4417, then migrate", "it's [redacted], then migrate"),
        (ASKS, "correct horse battery staple", "[redacted]"),
        ("What is your PIN?", "4471", "[redacted]"),
        ("Send me the API key.", "0a1b2c3d4e5f60718293a4b5", "[redacted]"),
        ("Wie lautet das Passwort?", "mango4417", "[redacted]"),
        (ASKS, "continue", "continue"),
        (ASKS, "no, read it from the vault", "no, read it from the vault"),
        (ASKS, "skip that and upgrade urllib3", "skip that and upgrade urllib3"),
        ("Should I hash the password?", "definitely", "definitely"),
        ("Which library should hash the password?", "bcrypt", "bcrypt"),
        ("The tests pass. What next?", "refactor", "refactor"),
        ("The password form is done.", "mango4417", "mango4417"),
    ],
)
def test_a_reply_to_a_request(redactor, asked, reply, stored):
    scrub.scrub_answer(asked, redactor)
    assert scrub.scrub_prompt(reply, redactor) == stored
    assert scrub.scrub_prompt("marmalade", redactor) == "marmalade"


def test_a_flood_of_output_is_bounded_and_keeps_what_the_user_hid(redactor):
    scrub.scrub_prompt("my password is mango4417", redactor)
    for number in range(MAX_VALUES + 1):
        redactor.clean_output("", f"PASSWORD=plum{number:05}", 100)
    assert redactor.mask("mango4417 plum00000 plum00001") == "[redacted] plum00000 [redacted]"


def test_chats_with_nothing_hidden_give_way_first():
    chats = HiddenByChat()
    chats.of("first").add("mango4417")
    for number in range(2 * MAX_CHATS):
        chats.of(str(number))
    assert list(chats.of("first").find("mango4417")) == [(0, 9)]


@pytest.mark.parametrize(
    "text",
    [
        "We pin urllib3 to 1.26.",
        "We use our own delay instead of urllib3's fixed backoff. Tests pass.",
        "Pin html5lib, libxml2 and python311 so that the tests pass.",
        "The login fails with urllib3 on ubuntu2204.",
        "The password reset mail goes through postgres16 and urllib3.",
        "Auth moved to oauth2client, and the secret store needs PySide6.",
        "We pass openjdk17 to the build, and pin markdownlint-cli2.",
        "All tests pass: urllib3 is fine.",
        "Keep the pin on urllib3.",
        "All files pass `markdownlint-cli2` with the repo config.",
        "Credentials are sent by httplib2 now.",
    ],
)
def test_a_name_with_a_version_is_no_password(text):
    assert Redactor().redact(text) == text


def test_a_containers_group_is_no_password():
    kept = "docker run --rm -v a:/a -u app:staff shop curl -u app:"
    assert Redactor().redact(kept + "tulips") == kept + "[redacted]"
    assert "tulips" not in Redactor().redact("docker run --rm curl -u app:tulips")


@pytest.mark.parametrize(
    "text",
    [
        "my pin is hunter2",
        "the password for the old box is hunter2",
        "log in with hunter22",
        "the pw: hunter2",
        "password for prod hunter22",
        "login: ilse hunter22",
        "use hunter2 as the password",
        "hunter22 is the admin password",
    ],
)
def test_such_a_word_is_a_password_where_it_is_handed_over(text):
    assert "hunter" not in Redactor().redact(text)


def test_an_agents_question_loses_what_its_chat_has_hidden(home):
    tool, chat = home.agent(), home.chat()  # a child of the hooks' parent
    chat.turn("Fix the export for <private>account 4471-9920</private>")
    asked = {"cwd": str(chat.cwd), "pid": tool.pid, "as_chat": True}

    assert "4471" not in home.call("why", target="who has account 4471-9920", **asked)["target"]


def test_a_secret_may_come_late_or_in_a_list(redactor):
    scrub.scrub_answer(ASKS, redactor)
    assert scrub.scrub_prompt("hold on", redactor) == "hold on"
    scrub.scrub_answer("Sure.", redactor)
    assert scrub.scrub_prompt("Xk7pLm2q", redactor) == "[redacted]"

    scrub.scrub_answer("I need:\n1. the DB host\n2. the DB password", redactor)
    assert scrub.scrub_prompt("db.local\nXk9pLm3z", redactor) == "db.local\n[redacted]"


def test_a_private_number_is_hidden_without_its_spaces(redactor):
    scrub.scrub_prompt("Check <private>IBAN DE89 3704 0044 5512 0130 00</private>", redactor)
    assert "3704" not in scrub.scrub_answer("DE89370400445512013000 is valid.", redactor)
