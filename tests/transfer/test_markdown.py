from pathlib import Path

import pytest

from cognee_memd.transfer import records
from tests.harness import DECISION, REASON, Home
from tests.transfer.samples import bring, lines, outcomes, session, turn

SQLITE = "We chose SQLite for the cart because Redis lost data on restart."


@pytest.fixture
def shop(home):
    chats = [
        session(turn("retries", DECISION, "Done.")),
        session(turn("cart", SQLITE, "Done."), name="s2", time="2024-06-01T23:30:00Z"),
        session(turn("chatter", "Run the tests.", "They pass."), name="s3"),
        session(turn("blog", "We chose Hugo because it is fast."), name="s4", project="blog"),
    ]
    bring(home, lines(*chats), cwd=home.project())
    return home.project()


def export(home, output, **options):
    arguments = ("export", "--format", "markdown", "--output", output)
    done = home.json(*arguments, cwd=home.project(), check=False, **options)
    return {what: [Path(path).name[:10] for path in paths] for what, paths in done.items() if paths}


def test_without_an_output_it_prints_this_projects_decisions_and_writes_nothing(home, shop):
    printed = home.cli("export", "--format", "markdown", cwd=shop).stdout
    assert printed.index(REASON) < printed.index("Redis lost data")
    assert "Hugo" not in printed and "Run the tests" not in printed
    assert [path.name for path in shop.iterdir()] == [".git"]
    export(home, "DECISIONS.md", env={"TZ": "Asia/Tokyo"})
    assert (shop / "DECISIONS.md").read_text() == printed


def test_a_folder_follows_the_memories_and_spares_other_files(home, shop):
    folder = shop / "docs/decisions"
    assert export(home, folder) == {"written": ["2024-05-08", "2024-06-01"]}
    retries, cart = sorted(folder.iterdir())
    assert export(home, folder) == {"unchanged": ["2024-05-08", "2024-06-01"]}
    foreign = folder / "2020-01-01-by-hand-abcdef.md"
    foreign.write_text("# Mine\n")
    cart.write_text(cart.read_text(), newline="\r\n")  # as git may check it out
    home.call("forget", ids=["cart"])
    home.call("correct", id="retries", text="It was the staging gateway.")
    assert export(home, folder) == {"written": ["2024-05-08"], "removed": ["2024-06-01"]}
    assert "> It was the staging gateway." in retries.read_text()

    edited = retries.read_text() + "A remark.\n"
    retries.write_text(edited)
    assert export(home, folder) == {"skipped": ["2024-05-08"]}
    assert (retries.read_text(), foreign.read_text()) == (edited, "# Mine\n")


def test_a_file_of_the_users_is_not_overwritten(home, shop):
    (shop / "README.md").write_text("# Shop\n")
    done = home.cli("export", "--format", "markdown", "-o", "README.md", cwd=shop, check=False)
    assert (done.returncode, "not overwritten" in done.stderr) == (1, True)
    assert (shop / "README.md").read_text() == "# Shop\n"


def test_a_teammates_records_are_neither_removed_nor_overwritten(home, shop, tmp_path):
    export(home, shop / "docs")
    export(home, shop / "docs/all.md")
    with Home(tmp_path / "teammate") as teammate:
        assert export(teammate, shop / "docs") == {}
        assert export(teammate, shop / "docs/all.md") == {"skipped": ["all.md"]}
    assert len(list((shop / "docs").iterdir())) == 3


def test_our_own_records_are_not_imported_back(home, shop):
    export(home, shop / "decisions")
    (shop / "decisions/0001-tabs.md").write_text("# Tabs\nBecause.\n")
    assert outcomes(home.json("import", shop / "decisions")) == {"added": 1}


@pytest.mark.parametrize(
    ("captured", "written"),
    [
        ("Set max_retries to 2.5 in `a[0]`.", "Set max_retries to 2.5 in `a[0]`."),
        ("<img src=x> &amp;", "&lt;img src=x&gt; &amp;amp;"),
        ("![a](b) [c]: d", r"!\[a\](b) \[c\]: d"),
        ("one\n\n# two\n===\n```", r"one \# two === \`\`\`"),
        ("see https://a.invalid/`<b>", "see `https://a.invalid/<b>`"),
        ("www.a.invalid me@a.invalid", "`www.a.invalid` `me@a.invalid`"),
        ("\\<b> ` <i> `", r"\\&lt;b&gt; \` &lt;i&gt; \`"),
        ("1. _one_ *two*", r"1\. \_one\_ \*two\*"),
        ("---", r"\---"),
        ("\x1b[2J", "\N{REPLACEMENT CHARACTER}\\[2J"),
    ],
)
def test_captured_text_stays_text(captured, written):
    assert records.text(captured) == written


def test_a_code_span_cannot_be_closed_from_inside():
    assert records.code("a `` <b>\n`") == "``` a `` <b> ` ```"
