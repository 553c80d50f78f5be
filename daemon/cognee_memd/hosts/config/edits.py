"""The kinds of thing that setup puts into a file."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cognee_memd.base.package import assets
from cognee_memd.hosts.adapter import Host
from cognee_memd.hosts.config.copies import shared_server
from cognee_memd.hosts.config.installation import HOME_VARIABLE, NAME, Installation
from cognee_memd.hosts.config.json_text import JsonText, Keys
from cognee_memd.hosts.config.plan import MARK, Addition, Receipt, is_wholly_ours

# An agent waits this long for a hook. The shim gives up by itself after 3 s and 1 s.
RECALL_TIMEOUT_SECONDS = 5
CAPTURE_TIMEOUT_SECONDS = 3
SKILLS = "skills"
# Given an entry and whether we are to be in it: the fields that keep other machines' copies in it.
Sharing = Callable[[Any, bool], dict[str, Any]]


@dataclass(frozen=True)
class OwnFile:
    """A whole file, with MARK in it. The user's own file of the same name stays."""

    path: Path
    what: str
    content: str

    def add(self, text: str, receipt: Receipt) -> str:
        return self.content if not text or is_wholly_ours(text) else text

    def remove(self, text: str, receipt: Receipt) -> str:
        return "" if is_wholly_ours(text) else text


def skills(folder: Path) -> Iterator[Addition]:
    for source in sorted(assets().glob("shims/skills/*/SKILL.md")):
        content = f"{source.read_text('utf-8')}\n<!-- {MARK} -->\n"
        yield OwnFile(folder / "skills" / source.parent.name / source.name, SKILLS, content)


@dataclass(frozen=True, kw_only=True)
class JsonAddition:
    path: Path
    what: str
    comments: bool = False  # whether the agent accepts them in this file

    def parse(self, text: str) -> JsonText:
        document = JsonText(text, comments=self.comments)
        document.expect((), dict)
        return document

    def place(self, keys: Keys) -> str:
        return f"{self.path}#{'/'.join(map(str, keys))}"

    def insert(self, document: JsonText, keys: Keys, value: Any, receipt: Receipt) -> None:
        """Set a value, making the objects and lists that lead to it."""
        if document.is_blank:
            receipt.empty[self.place(())] = ""
        for depth, key in enumerate(keys):
            outer, kind = keys[:depth], dict if isinstance(key, str) else list
            document.expect(outer, kind)
            source = document.source(outer)
            if source is None:
                document.set(outer, kind())
            elif not source[1:-1].strip():
                receipt.empty[self.place(outer)] = source
        document.set(keys, value)

    def withdraw(self, document: JsonText, keys: Keys, receipt: Receipt) -> None:
        """Remove a value, and the objects and lists that were made for it."""
        document.remove(keys)
        for outer in (keys[:depth] for depth in reversed(range(len(keys)))):
            if (document.source(outer) or "")[1:-1].strip():
                return
            if was := receipt.empty.pop(self.place(outer), "" if outer else "{}"):
                document.rewrite(outer, was)
                return
            document.remove(outer)


@dataclass(frozen=True, kw_only=True)
class JsonObject(JsonAddition):
    """An object under a key. Fields that the user adds to ours stay until it is removed."""

    keys: tuple[str, ...]
    fields: dict[str, Any]
    is_ours: Callable[[Any], bool] = lambda entry: True
    shared: Sharing

    def add(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        if document.source(self.keys) is None:
            self.insert(document, self.keys, self.fields, receipt)
        elif self.is_ours(entry := document.get(self.keys)):
            document.set(self.keys, merged(entry, self.fields | self.shared(entry, True)))
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        entry = document.get(self.keys)
        if document.source(self.keys) is not None and self.is_ours(entry):
            if theirs := self.shared(entry, False):
                document.set(self.keys, merged(entry, theirs))
            else:
                self.withdraw(document, self.keys, receipt)
        return document.text


def merged(present: object, ours: dict[str, Any]) -> dict[str, Any]:
    """Our fields over those that are there, but without a state folder that we no longer use."""
    fields = dict(present) if isinstance(present, dict) else {}
    fields.pop(HOME_VARIABLE, None)
    for key, value in ours.items():
        fields[key] = merged(fields.get(key), value) if isinstance(value, dict) else value
    return fields


def mcp_server(path: Path, installation: Installation, *, comments: bool = False) -> JsonObject:
    program, *arguments = installation.command("mcp")
    fields = {"type": "stdio", "command": program, "args": arguments, "env": installation.variables}
    return JsonObject(
        path=path,
        what="MCP server",
        comments=comments,
        keys=("mcpServers", NAME),
        fields=fields,
        shared=partial(shared_server, installation),
    )


@dataclass(frozen=True, kw_only=True)
class JsonDefault(JsonAddition):
    """A top-level value that we set only while the user has not chosen one."""

    key: str
    value: Any

    def add(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        if document.source((self.key,)) is None:
            self.insert(document, (self.key,), self.value, receipt)
            receipt.settings.add(self.place((self.key,)))
        elif document.get((self.key,)) != self.value:
            receipt.settings.discard(self.place((self.key,)))
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        document, keys = self.parse(text), (self.key,)
        if self.place(keys) in receipt.settings and document.get(keys) == self.value:
            self.withdraw(document, keys, receipt)
        receipt.settings.discard(self.place(keys))
        return document.text


@dataclass(frozen=True, kw_only=True)
class JsonItem(JsonAddition):
    """A value in a list. One that the user put there stays."""

    keys: tuple[str, ...]
    value: str

    def add(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        document.expect(self.keys, list)
        if self.value not in (items := document.get(self.keys) or []):
            self.insert(document, (*self.keys, len(items)), self.value, receipt)
            receipt.settings.add(self.place((*self.keys, self.value)))
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        document, place = self.parse(text), self.place((*self.keys, self.value))
        items = document.get(self.keys)
        if place in receipt.settings and isinstance(items, list) and self.value in items:
            self.withdraw(document, (*self.keys, items.index(self.value)), receipt)
        receipt.settings.discard(place)
        return document.text


@dataclass(frozen=True, kw_only=True)
class Hooks(JsonAddition):
    """One entry in each event's list, beside those of other tools."""

    installation: Installation
    entries: dict[str, dict[str, Any]]
    # A second entry for an event. To widen the first would cost it Codex's trust.
    seconds: dict[str, dict[str, Any]] = field(default_factory=dict)
    what: str = "hooks"

    def add(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        self._remove_all_but(document, set(self.entries), receipt)
        # An entry that is already there keeps its position, which Codex's trust depends on.
        present = self.ours(document)
        for event, entry in (*self.entries.items(), *self.seconds.items()):
            if keys := next((each for each in present if each[1] == event), None):
                present.remove(keys)
                shared_group = len(keys) > len(("hooks", event, 0))
                document.set(keys, entry["hooks"][0] if shared_group else entry)
            else:
                document.expect(("hooks", event), list)
                end = len(document.get(("hooks", event)) or [])
                self.insert(document, ("hooks", event, end), entry, receipt)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        document = self.parse(text)
        self._remove_all_but(document, set(), receipt)
        return document.text

    def _remove_all_but(self, document: JsonText, events: set[str], receipt: Receipt) -> None:
        """Keeps as many of our entries as each of `events` is to have."""
        while True:
            ours = self.ours(document)
            room = Counter([*events, *events.intersection(self.seconds)])
            names = [str(keys[1]) for keys in ours]
            surplus = [
                k for at, k in enumerate(ours) if names[:at].count(names[at]) >= room[names[at]]
            ]
            if not surplus:
                return
            self.withdraw(document, surplus[-1], receipt)

    def missing(self, document: JsonText) -> list[str]:
        """The events that have no entry of ours."""
        present = Counter(keys[1] for keys in self.ours(document))
        return [event for event in self.entries if not present[event]] + [
            f"{event} ({entry['matcher']})"
            for event, entry in self.seconds.items()
            if present[event] == 1
        ]

    def ours(self, document: JsonText) -> list[Keys]:
        """Each of our entries: its whole group, unless the user put other hooks in it too."""
        return [
            keys[:3] if len(document.get(keys[:-1])) == 1 else keys
            for keys, command in hook_commands(document)
            if self.installation.owns(command)
        ]


def hook_commands(document: JsonText) -> Iterator[tuple[Keys, str]]:
    """Every hook's place and command, in Cursor's flat lists or the others' groups."""

    def search(keys: Keys, entries: object) -> Iterator[tuple[Keys, str]]:
        for index, entry in enumerate(entries if isinstance(entries, list) else []):
            if isinstance(entry, dict):
                if isinstance(entry.get("command"), str):
                    yield (*keys, index), entry["command"]
                yield from search((*keys, index, "hooks"), entry.get("hooks"))

    events = document.get(("hooks",))
    for event, entries in events.items() if isinstance(events, dict) else ():
        yield from search(("hooks", event), entries)


def timeouts(host: Host) -> dict[str, int]:
    return {
        event: RECALL_TIMEOUT_SECONDS if event in host.recall_events else CAPTURE_TIMEOUT_SECONDS
        for event in host.events
    }


def hooks_file(
    path: Path,
    installation: Installation,
    host: Host,
    line: str,
    matchers: dict[str, str],
    more: dict[str, str],
) -> Hooks:
    """`more` has the matchers of second entries."""
    seconds = {name: group for name, group in hook_groups(host, line, more).items() if name in more}
    entries = hook_groups(host, line, matchers)
    return Hooks(path=path, installation=installation, entries=entries, seconds=seconds)


def hook_groups(host: Host, line: str, matchers: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Entries in the shape that Claude Code and Codex share."""
    background = {event: {"async": True} for event in host.background_events}
    return {
        event: ({"matcher": matchers[event]} if event in matchers else {})
        | {
            "hooks": [
                {"type": "command", "command": line, "timeout": timeout} | background.get(event, {})
            ]
        }
        for event, timeout in timeouts(host).items()
    }
