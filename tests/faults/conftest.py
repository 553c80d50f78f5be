from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:  # no fault may make a hook late
            item.add_marker(pytest.mark.punctual)
