"""The encoder and the cosines follow the model's description."""

from pathlib import Path

import numpy as np
import pytest

from cognee_memd.search import model, vectors


def test_cosines_are_given_on_one_scale(monkeypatch):
    monkeypatch.setattr(model, "COSINE_SCALE", (0.6, 1.0))
    query, passage = np.zeros((2, model.DIMENSIONS), np.float32)
    query[0], passage[:2] = 1, (0.8, 0.6)

    best, mean = vectors.passage_cosines(
        query, [vectors.pack(passage[None], passage[None]).vectors]
    )

    assert [*best, *mean] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.model
def test_the_encoder_uses_the_prefixes_and_the_pooling(model_env, monkeypatch):
    from cognee_memd.search.encoder import Encoder  # the other test runs without onnxruntime

    encoder = Encoder(Path(model_env["HF_HOME"], "hub", model.folder().relative_to(model.cache())))
    query, passage = encoder.query("ask: retries"), encoder.passages(["tell: retries"])

    monkeypatch.setattr(model, "QUERY_PREFIX", "ask: ")
    monkeypatch.setattr(model, "PASSAGE_PREFIX", "tell: ")
    assert np.array_equal(encoder.query("retries"), query)
    assert encoder.passages(["retries"]).vectors == passage.vectors

    monkeypatch.setattr(model, "POOLING", "first")
    assert not np.allclose(encoder.query("retries"), query)
