"""Which shell commands are worth remembering, and which files they read or change."""


def is_inspection(command: str) -> bool:
    words = command.split()
    return bool(words) and words[0] in ("ls", "cat", "grep") and not set(command) & set(">|&;$`\n")


def worth_keeping(command: str, ok: bool, output: str) -> bool:
    if command.startswith("cognee-memd "):
        return False
    return not (is_inspection(command) and (ok or not output))


def files_read(command: str) -> list[str]:
    words = command.split()
    return words[1:] if is_inspection(command) and words[0] == "cat" else []


def files_changed(command: str) -> list[str]:
    words = command.split()
    return [words[at + 1] for at, word in enumerate(words[:-1]) if word in (">", ">>")]
