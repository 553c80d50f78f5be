import pytest

from tests.bench import scenarios


@pytest.mark.model
@pytest.mark.timeout(900)
def test_the_block_holds_the_whole_story(tmp_path):
    assert scenarios.fetch_model()
    results = [result for part in scenarios.run(tmp_path).values() for result in part]
    lacking = [story["name"] for story, _, held in results if not all(held.values())]
    assert len(lacking) <= (1 - scenarios.TARGET) * len(results), lacking
