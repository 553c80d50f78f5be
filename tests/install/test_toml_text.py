import pytest

from cognee_memd.hosts.config import toml_text

OURS = ("mcp_servers", "cognee-memd")
VALUES = {"command": 'C:\\odd "path"', "env": {"A": "b"}}


@pytest.mark.parametrize(
    "original",
    [
        "",
        'model = "x"',
        'model = "x" # why\n',
        'model = "x"\n\n\n',
        "# only a comment",
        '\ufeff[mcp_servers.other]\r\ncommand = "x"\r\n\r\n# the end\r\n',
        'notes = """\n[mcp_servers.cognee-memd]\n"""\nrows = [\n["a"]\n]\n[[list]]\na = 1\n',
        'mcp_servers.other.command = "x"\n',
    ],
)
def test_removing_a_table_restores_every_byte(original):
    text = toml_text.append_table(original, OURS, VALUES)
    text = toml_text.append_table(text, ("hooks", "state", "/a.b:0"), {"hash": "1"})

    assert toml_text.get(text, OURS) == VALUES
    assert toml_text.remove_table(toml_text.remove_table(text, OURS), ("hooks",)) == original


def test_what_the_user_wrote_after_our_table_stays():
    text = toml_text.append_table('model = "x"\n', OURS, VALUES)
    text += '[mcp_servers.cognee-memd.tools.search]\napproval = "auto"\n'
    later = "\n# about the next table\n[tui]\ntheme = 'dark'\n"

    assert toml_text.remove_table(text + later, OURS) == 'model = "x"\n' + later
