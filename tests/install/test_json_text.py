import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_memd.hosts.codex.hooks import HOST
from cognee_memd.hosts.config.edits import Hooks, JsonObject, hook_groups
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.json_text import JsonText
from cognee_memd.hosts.config.plan import Receipt

HERE = Installation({"HOME": "/nowhere"})
LINE = HERE.hook_line("codex")
HOOKS = Hooks(
    path=Path("hooks.json"),
    comments=True,
    installation=HERE,
    entries=hook_groups(HOST, LINE, {}),
)
SERVER = JsonObject(
    path=Path("hooks.json"),
    what="",
    comments=True,
    keys=("servers", "ours"),
    fields={"a": [1]},
    shared=lambda entry, with_ours: {},
)

gaps = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' // a, "b" }\n', "/* ] */", "\n\n    "])
scalars = st.one_of(st.none(), st.integers(), st.text('a/*,"\\}]é', max_size=4))
foreign = st.fixed_dictionaries(
    {"hooks": st.lists(st.fixed_dictionaries({"command": scalars}), max_size=2)}
)
configs = st.fixed_dictionaries(
    {},
    optional={
        "hooks": st.dictionaries(st.sampled_from(["Stop", "Other"]), st.lists(foreign, max_size=2)),
        "servers": st.dictionaries(st.sampled_from("xy"), scalars),
        "model": scalars,
    },
)


def written_anyhow(value, draw):
    if isinstance(value, dict):
        ends = "{}"
        items = [f'"{k}"{draw(gaps)}:{written_anyhow(v, draw)}' for k, v in value.items()]
    elif isinstance(value, list):
        ends, items = "[]", [written_anyhow(item, draw) for item in value]
    else:
        return draw(gaps) + json.dumps(value, ensure_ascii=False) + draw(gaps)
    last_comma = "," if items and draw(st.booleans()) else ""
    inside = ",".join(draw(gaps) + item for item in items) + last_comma + draw(gaps)
    return draw(gaps) + ends[0] + inside + ends[1] + draw(gaps)


@pytest.mark.timeout(600)
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(configs, st.data(), st.permutations([HOOKS, SERVER]))
def test_removing_restores_every_byte_of_any_layout(config, data, removal_order):
    original = data.draw(st.sampled_from(["", "\ufeff"])) + written_anyhow(config, data.draw)
    receipt = Receipt()

    text = SERVER.add(HOOKS.add(original, receipt), receipt)

    wired = JsonText(text, comments=True)
    others = config.get("hooks", {}).get("Stop", [])
    assert wired.get(("hooks", "Stop")) == [*others, HOOKS.entries["Stop"]]
    assert wired.get(("servers",)) == {**config.get("servers", {}), "ours": {"a": [1]}}
    assert SERVER.add(HOOKS.add(text, receipt), receipt) == text
    for part in removal_order:
        text = part.remove(text, receipt)
    assert text == original
    assert receipt == Receipt()


@pytest.mark.parametrize("original", ["", "\n", "\ufeff", "// nothing yet", "\r\n"])
def test_a_file_with_no_value_counts_as_an_empty_object(original):
    receipt = Receipt()
    text = HOOKS.add(original, receipt)
    assert JsonText(text, comments=True).get(("hooks", "Stop")) == [HOOKS.entries["Stop"]]
    assert HOOKS.remove(text, receipt) == original


def test_new_members_follow_the_files_indentation_and_line_ends():
    text = SERVER.add('{\r\n\t"model": 1 // why\r\n}\r\n', Receipt())
    assert text.split("\r\n")[:4] == [
        "{",
        '\t"model": 1, // why',
        '\t"servers": {',
        '\t\t"ours": {',
    ]
    assert "\n" not in text.replace("\r\n", "")


def test_removal_never_pulls_code_into_a_comment():
    text = '{"servers": {"x": 1, // note\n "ours": 2, "y": 3}}'
    assert JsonText(SERVER.remove(text, Receipt()), comments=True).get(()) == {
        "servers": {"x": 1, "y": 3}
    }


def test_a_hook_that_the_user_added_to_our_group_stays():
    theirs = {"type": "command", "command": "say done"}
    config = json.loads(HOOKS.add("", Receipt()))
    config["hooks"]["Stop"][0]["hooks"].append(theirs)
    text = json.dumps(config)

    assert HOOKS.add(text, Receipt()) == text
    assert json.loads(HOOKS.remove(text, Receipt())) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


def test_entries_of_another_copy_are_replaced_in_place():
    old = {"hooks": [{"type": "command", "command": LINE.replace("/opt", "/old")}]}
    theirs = {"hooks": [{"type": "command", "command": "python -IS hook.py codex"}]}
    text = json.dumps({"hooks": {"Stop": [old, theirs, old], "Retired": [old]}})

    hooks = json.loads(HOOKS.add(text, Receipt()))["hooks"]

    assert hooks["Stop"] == [HOOKS.entries["Stop"], theirs]
    assert "Retired" not in hooks
