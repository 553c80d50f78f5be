import sys

if sys.argv[1:] == ["serve"]:  # as the service runs it: the resident process need not hold click
    from cognee_memd.base.errors import UserError
    from cognee_memd.base.state import StateFolder
    from cognee_memd.daemon.process import serve

    try:
        serve(StateFolder.locate())
    except UserError as error:
        sys.exit(f"Error: {error}")
else:
    from cognee_memd.cli import main

    main()
