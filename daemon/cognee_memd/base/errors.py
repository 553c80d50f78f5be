"""The one kind of error that users see: a cause and its fix."""


class UserError(Exception):
    """Something the user can put right. It is shown as one line, never as a traceback."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}; {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix
