import pytest

from tests.recall.memory import Memory


@pytest.fixture
def memory(tmp_path):
    memory = Memory(tmp_path / "memory.db")
    yield memory
    memory.db.close()
