"""Remove secrets from text before it is stored or sent."""

import re

from cognee_memd.errors import UserError


class PatternTooSlow(UserError):
    """A user's pattern ran out of time, so the text must not be kept."""


class Redactor:
    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as error:
            raise UserError(f"a redaction pattern does not compile: {error}") from error

    def redact(self, text: str) -> str:
        text = re.sub(r"(?is)<private>.*?(?:</private>|\Z)", "[private]", text)
        text = re.sub(r"(?i)((?:token|secret|password|api_key)=)\S+", r"\1[redacted]", text)
        text = re.sub(r"\b(?:sk-|ghp_|AKIA)[\w-]{16,}", "[redacted]", text)
        for pattern in self._patterns:
            text = pattern.sub("[redacted]", text)
        return text

    def clean(self, text: str, limit: int) -> str:
        text = self.redact(re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]", "", text))
        half = max(1, (limit - 20) // 2)
        return text if len(text) <= limit else f"{text[:half]}\n[... omitted ...]\n{text[-half:]}"
