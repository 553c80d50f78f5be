from cognee_memd.cli import main

main()
