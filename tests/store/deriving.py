"""The deriver's work, for tests and benchmarks that have a database but no daemon."""

from cognee_memd.daemon.deriver import derive
from cognee_memd.store import derivations


def derive_waiting(db):
    """Return the turns in the order in which they were derived."""
    order = []
    while job := derivations.next_job(db, with_late=True):
        derivations.save(db, job, derive(db, job.turn))
        order.append(job.turn)
    return order


def derive_again(db, turn):
    derivations.queue(db, turn, derivations.Urgency.FRESH)
    derive_waiting(db)
