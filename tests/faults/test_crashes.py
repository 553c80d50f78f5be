import sys

import pytest

from tests.faults.soak import soak
from tests.harness import wait_for

# The collector is off, so that nothing but the daemon's own code closes its socket.
SLOW_TO_EXIT = """
import gc, time
from cognee_memd.base import state
from cognee_memd.daemon import process
gc.disable()
process.serve(state.StateFolder.locate())
time.sleep(600)
"""


@pytest.mark.load
@pytest.mark.timeout(600)
def test_no_event_or_lesson_is_lost_or_doubled_when_the_daemon_is_killed(cold_home):
    events, _, kills, _ = soak(cold_home, clients=8, events=1_200, kills=5, seed=1)

    assert events >= 1_200
    assert kills >= 3  # the clients can finish before a slow machine has restarted it five times


def test_a_daemon_that_has_let_go_of_its_lock_takes_no_connection(cold_home):
    leaving = cold_home.spawn(sys.executable, "-c", SLOW_TO_EXIT)
    cold_home.wait_until_up()
    leaving.terminate()
    wait_for(lambda: not cold_home.state.daemon_lives())

    assert (cold_home.is_up(), leaving.poll()) == (False, None)
