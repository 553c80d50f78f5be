"""The status as the state folder gives it, for when no daemon answers."""

import os
import sqlite3
from contextlib import closing
from typing import Any

import msgspec

from cognee_memd.base.problems import Problem
from cognee_memd.base.project import find_project
from cognee_memd.base.state import StateFolder, launch_environment
from cognee_memd.daemon.status import add_database, folder_status, reader_status
from cognee_memd.settings import Launches
from cognee_memd.store import schema
from cognee_memd.store.schema import storage_fix


def status_at_rest(state: StateFolder) -> dict[str, Any]:
    settings = Launches().resolve(launch_environment(), find_project(os.path.realpath(".")).root)
    report = folder_status(state, settings)
    if state.daemon_lives():
        fix = "restart it with `cognee-memd stop`; events wait in the spool"
        report.problems.append(Problem("daemon", "the daemon does not answer", fix))
    if state.database.is_file():
        try:
            with closing(schema.open_for_reading(state.database)) as db:
                if found := schema.format_of(db, state.database):
                    add_database(db, report)
                if found == schema.FORMAT_VERSION:
                    report.reader = reader_status(db, settings)
        except schema.StoreUnavailable as error:
            report.problems.append(Problem("database", error.cause, error.fix))
        except sqlite3.Error as error:
            message = f"cannot use {state.database}: {error}"
            report.problems.append(
                Problem("database", message, storage_fix(error) or "see the log")
            )
    return dict(msgspec.json.decode(msgspec.json.encode(report)))
