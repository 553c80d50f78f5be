"""A server loses the sentences that repeat a forgotten turn, and keeps the rest."""

from tests.curating.test_marks import RETOLD, decide, retell
from tests.harness import REASON, wait_for

OTHER = "Invoices use Inter because its digits are tabular."


def test_a_retelling_is_sent_again_without_the_sentence(connected, fake):
    id = decide(connected)
    chat, _ = retell(connected, f"{RETOLD} {OTHER}")
    connected.call("sync", session=chat.name)
    wait_for(lambda: RETOLD in fake.graph())

    assert connected.call("forget", ids=[id])["wiped"]
    assert REASON not in fake.graph()
    wait_for(lambda: OTHER in fake.graph())
    assert REASON not in fake.graph()
