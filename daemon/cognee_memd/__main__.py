import sys

if sys.argv[1:] == ["serve"]:  # as the service runs it: the resident process need not hold click
    from cognee_memd.errors import UserError
    from cognee_memd.process import serve
    from cognee_memd.state import StateFolder

    try:
        serve(StateFolder.locate())
    except UserError as error:
        sys.exit(f"Error: {error}")
else:
    from cognee_memd.cli import main

    main()
