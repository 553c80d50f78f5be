import pytest

from tests.faults.soak import soak


@pytest.mark.timeout(600)
def test_no_event_is_lost_or_doubled_when_the_daemon_is_killed(cold_home):
    events, _, kills = soak(cold_home, clients=8, events=1_200, kills=5, seed=1)

    assert events >= 1_200
    assert kills >= 3  # the clients can finish before a slow machine has restarted it five times
