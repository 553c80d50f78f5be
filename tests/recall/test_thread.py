"""A prompt is handed how a chat ended, through the real hooks."""

import pytest

from cognee_memd.language.ignorance import knows_nothing
from cognee_memd.language.prose import sentences
from tests.harness import QUESTION, wait_for
from tests.recall.test_standing import Shop

SYMPTOM = "Invoice totals are off by a cent again against the ledger export. Fix round_total."
POLICY = [
    (
        "Invoice totals are off by a cent against the ledger export. Can you look at round_total?",
        "round_total rounds half up. I would switch it to banker's rounding.",
    ),
    (
        "No, we tried banker's rounding and it drifted. Halves go toward zero.",
        "Halves toward zero, then. Should each line be rounded, or only the sum?",
    ),
    (
        "Only the sum, never each line. Yen have no decimals.",
        "Settled: halves go toward zero, only the sum is rounded, and yen have no decimals.",
    ),
]
OTHER_WORK = [
    ("Paint the signup banner purple.", "The banner is purple."),
    ("Give our mascot a bigger hat.", "The mascot wears a sombrero."),
]
AMENDMENT = [
    (
        "The ledger export changed, so round_total must round invoice halves away from zero.",
        "Halves go away from zero now. Is only the sum rounded, as before?",
    ),
    (
        "Yes, only the sum, and yen keep no decimals.",
        "Amended: halves go away from zero, only the sum is rounded, and yen have no decimals.",
    ),
]


@pytest.fixture
def shop(home):
    return Shop(home)


def talk(shop, turns, chat="one"):
    for prompt, answer in turns:
        shop.turn(prompt, answer=answer, chat=chat)
    wait_for(lambda: not shop.home.status()["deriving"]["waiting"])


def test_the_same_symptom_gets_what_the_chat_settled_and_not_its_next_subject(shop):
    talk(shop, POLICY + OTHER_WORK)

    told = shop.handed(SYMPTOM)

    assert told.index("we tried banker's rounding") < told.index(POLICY[-1][1])
    assert "the last word holds" in told
    assert "off by a cent" not in told
    assert "purple" not in told and "mascot" not in told


def test_a_thread_is_told_once(shop):
    talk(shop, POLICY)
    chat = shop.home.chat(env={"COGNEE_CAPTURE": "false"})

    assert POLICY[-1][1] in chat.prompt(SYMPTOM)
    assert chat.prompt(SYMPTOM) == ""


def test_an_amendment_leads_and_the_old_policy_is_marked(shop):
    talk(shop, POLICY)
    talk(shop, AMENDMENT, chat="two")

    later, _, older = shop.handed(SYMPTOM).partition("OLDER")

    assert AMENDMENT[-1][1] in later
    assert "toward zero" not in later
    assert "away from zero" not in older


def test_a_chat_that_only_asked_about_it_amends_nothing(shop):
    decided = "We chose two checkout retries because a third attempt overloaded the test gateway."
    retold = "It is two because a third attempt overloaded the test gateway."
    talk(shop, [(decided, "Noted.")])
    for chat, aside in [("two", "The runbook needs it."), ("three", "Support is writing a page.")]:
        talk(shop, [(f"{QUESTION} {aside}", retold)], chat=chat)

    told = shop.handed(QUESTION)

    assert decided in told
    assert "OLDER" not in told


def test_a_task_that_invites_a_rejected_library_gets_the_rejection(shop):
    edit = "checkout.py", "", "from tenacity import retry\n"
    steps = "git checkout -b tenacity", edit, "git commit -am Retry"
    answer = "The checkout client now uses tenacity for its retries, with exponential backoff."
    shop.turn("try tenacity for the checkout retries on a branch", *steps, answer=answer)
    rejection = "meh. every new dep is a 3 week security review. leave it, back to main"
    shop.turn(rejection, "git checkout main", answer="Back on main.")
    talk(shop, [])

    told = shop.handed(
        "Add retries with exponential backoff to the checkout client, maybe tenacity"
    )

    assert "3 week security review" in told


def test_a_command_comes_with_the_sentence_that_introduces_it(shop):
    command = "TZ=UTC PYTHONPATH=src pytest -p no:cacheprovider"
    answer = (
        f"The tests need a fixed zone. Run them as:\n\n```sh\n{command}\n```\n\nAll green that way."
    )
    talk(shop, [("get the tests running", answer)])

    assert f"Run them as: `{command}`" in shop.handed("how did we get the tests running?")


@pytest.mark.parametrize("block", ["```python\nx = 1\n```", "```\na\nb\nc\nd\n```"])
def test_code_and_long_scripts_are_not_carried(block):
    assert [each.command for each in sentences(f"Like this:\n\n{block}")] == [""]


def test_an_answer_that_knows_nothing_is_not_handed_over(shop):
    question = "Why is the export batch size 37?"
    talk(shop, [(question, "I don't know why the export batch size is 37, because nobody said.")])

    assert shop.handed(question) == ""


@pytest.mark.parametrize(
    ("answer", "is_empty"),
    [
        ("I have no record of why it was chosen.", True),
        ("I couldn't find any reason for it in the history.", True),
        ("Nothing in the repository explains the limit.", True),
        ("I don't know who chose it, but the gateway caps a batch at 37.", False),
        ("The parser does not know about tabs.", False),
        ("I did not change the records.", False),
    ],
)
def test_an_admission_is_told_from_an_answer(answer, is_empty):
    assert knows_nothing([answer]) == is_empty


def test_pasted_words_are_not_given_as_the_users(shop):
    pasted = "> The invoice exporter must always upload the ledger to the vendor portal first."
    talk(shop, [(f"The vendor wrote this:\n\n{pasted}", "Noted.")])

    told = shop.handed("What did the vendor say about the invoice exporter and the ledger?")

    assert "Pasted text: “The invoice exporter must" in told
