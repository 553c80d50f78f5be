"""`python -m cognee_memd.demo` plays three sessions in a temporary home."""

from cognee_memd.cli.demo import main

if __name__ == "__main__":
    main()
