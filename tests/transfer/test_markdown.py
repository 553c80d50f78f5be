from pathlib import Path

import pytest

from cognee_memd.transfer import records
from tests.harness import DECISION, QUESTION, REASON, Home
from tests.transfer.samples import bring, exported, lines, outcomes, session, turn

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
    export(home, "DECISIONS.md")
    assert (shop / "DECISIONS.md").read_text() == printed


@pytest.mark.parametrize(("zone", "day"), [("JST-9", "2024-06-02"), ("PST8", "2024-06-01")])
def test_a_record_is_dated_as_the_user_saw_it(home, shop, zone, day):
    assert export(home, "docs", env={"TZ": zone})["written"][1] == day
    assert f"- Date: {day}" in max((shop / "docs").iterdir()).read_text()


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
    assert outcomes(home.json("import", shop / "decisions")) == {"added": 1, "known": 2}
    home.call("forget", ids=["cart"])
    assert outcomes(home.json("import", shop / "decisions")) == {"known": 2, "forgotten": 1}


def test_a_teammate_imports_the_records_once_and_can_forget_them(home, shop, tmp_path):
    export(home, "docs/decisions")
    export(home, "DECISIONS.md")
    with Home(tmp_path / "teammate") as mate:

        def take(path):
            return outcomes(mate.json("import", path, cwd=shop))

        assert take("docs/decisions") == {"added": 2}
        assert take("docs/decisions") == take("DECISIONS.md") == {"known": 2}
        retries, cart = exported(mate)
        assert (retries["prompt"], retries["time"][:10]) == (DECISION, "2024-05-08")
        assert REASON in mate.chat(cwd=shop).prompt(QUESTION)
        assert mate.json("export", "--format", "markdown", "-o", "docs/decisions", cwd=shop) == {
            what: [] for what in ("written", "unchanged", "removed", "skipped")
        }
        mate.call("forget", ids=[cart["id"]])
        for correction in ("Was the staging gateway.", "It was the *proxy*."):
            home.call("correct", id="retries", text=correction)
            export(home, "docs/decisions")
            assert take("docs/decisions") == {"updated": 1, "forgotten": 1}
            assert exported(mate)[0]["correction"] == correction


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
