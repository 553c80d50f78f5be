"""`python -m cognee_memd.recall.model` fetches the embedding model. The docs offer this path."""

import sys

from cognee_memd.search.model import main

if __name__ == "__main__":
    sys.exit(main())
