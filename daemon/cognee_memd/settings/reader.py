"""The background reader, as a launch has chosen it."""

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.domain.records import ReaderChoice

DEFAULT_DAILY_CALLS = 50
# The programs that can read, and the variable by which each finds the account that pays.
ACCOUNTS = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}
KEY = "COGNEE_READER_API_KEY"
# What a launch may say of its reader that can be written down: all but the key.
CHOICES = (
    *(f"COGNEE_READER{end}" for end in ("", "_MODEL", "_PROGRAM", "_CONFIG_DIR", "_DAILY_CALLS")),
    *("COGNEE_ENV_FILE", *ACCOUNTS.values()),
)


class ReaderSettings(Struct, frozen=True):
    name: str = ""  # claude, codex or a URL; empty when it is off
    model: str = ""
    key: str = ""
    program: str = ""
    account: str = "default"  # the program's config folder
    daily_calls: int = DEFAULT_DAILY_CALLS
    barred_by: str = ""  # the repository's file that opts out
    launch: dict[str, str] = {}  # its own of CHOICES, and a blank KEY if it had one

    def __repr__(self) -> str:
        return f"ReaderSettings({self.name})"

    def require_unbarred(self) -> None:
        if self.barred_by:
            raise UserError(f"{self.barred_by} turns the reader off for this repository")

    @property
    def recipient(self) -> str:
        """Who is sent the text. A chat goes only to the one that it was captured for."""
        return f"{self.name} {self.account}" if self.name in ACCOUNTS else self.name

    @property
    def choice(self) -> ReaderChoice:
        return ReaderChoice(self.recipient, self.launch, bool(self.barred_by))
