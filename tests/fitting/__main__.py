"""`make fit`: fits the weights that the package ships, on all the labelled examples."""

import os
import sys

from cognee_memd.language import wording
from tests.fitting import examples, weights
from tests.harness import MODEL_CACHE, fetch_model

if not examples.SESSIONS.is_dir():
    sys.exit(f"The labels are positions in the sessions of {examples.SESSIONS}, which is missing.")
fetch_model()
os.environ["HF_HOME"] = str(MODEL_CACHE)
weights.fit(examples.PROJECTS, wording.FOLDER)
print(f"Wrote {wording.FOLDER}. If a judgement of sentences changed, raise derivation.VERSION.")
