"""Agents' rule files: a rule keeps its paths, and holds only on the user's word."""

import pytest

from cognee_memd.base.globs import covers
from cognee_memd.transfer import markdown, rule_files
from tests.harness import context_of
from tests.transfer.samples import TOKEN, bring, outcomes
from tests.transfer.test_repository import write

ZOD = "Validate request bodies with zod."
BRITISH = "Always write British English."
API = ".cursor/rules/api.mdc"
CURSOR = {
    API: f"---\ndescription: API: routes\nglobs: *.ts,lib/**\nalwaysApply: false\n---\n- {ZOD}\n",
    ".cursor/rules/all.mdc": f"---\ndescription:\nglobs: *.md\nalwaysApply: true\n---\n{BRITISH}\n",
    ".cursor/rules/release.mdc": "---\ndescription: Releasing\nglobs:\n---\nSign the tag.\n",
}


def imported(home, files, *arguments):
    write(home.project(), files)
    return outcomes(home.json("import", *arguments, cwd=home.project()))


def rules(home, *options):
    listed = home.json("rules", *options, cwd=home.project())
    return {rule["text"]: (rule["state"], rule["files"]) for rule in listed}


def id_of(home, text):
    return next(r["id"] for r in home.json("rules", cwd=home.project()) if r["text"] == text)


def brief(home, cwd=None):
    return context_of(home.chat(cwd=cwd).fire("SessionStart", source="startup"))


def guard(home, path):
    edit = {"file_path": str(home.project() / path), "old_string": "a", "new_string": "b"}
    return context_of(home.chat().fire("PreToolUse", tool_name="Edit", tool_input=edit))


def test_the_users_own_rules_are_given_where_their_files_say(home):
    assert imported(home, CURSOR, ".cursor/rules", "--mine") == {"added": 3}

    given = brief(home)
    assert (BRITISH in given, ZOD in given, "Sign" in given) == (True, False, False)
    assert f"{ZOD} (only in *.ts, lib/**)" in guard(home, "src/deep/cart.ts")
    assert ZOD in guard(home, "lib/a.py")
    assert guard(home, "src/cart.py") == ""
    assert BRITISH not in brief(home, home.project("blog"))
    assert f"- In `*.ts`, `lib/**`: {ZOD}" in home.cli("rules", cwd=home.project()).stdout
    assert {each["kind"] for each in home.json("lessons", cwd=home.project())} == {"rule"}
    assert imported(home, {}, ".cursor", "--mine") == {"known": 3}


def test_a_file_only_suggests_until_the_user_says_yes(home):
    imported(home, CURSOR, ".cursor/rules")

    assert rules(home)[ZOD] == ("suggested", ["*.ts", "lib/**"])
    assert (BRITISH in brief(home), guard(home, "a.ts")) == (False, "")
    assert home.json("decisions", cwd=home.project()) == []

    home.cli("rules", "--confirm", id_of(home, ZOD), cwd=home.project())
    assert (ZOD in guard(home, "a.ts"), ZOD in brief(home)) == (True, False)
    imported(home, {API: f"---\nalwaysApply: true\n---\n{ZOD}"}, API)
    assert rules(home)[ZOD] == ("in force", ["*.ts", "lib/**"])


def test_an_edited_file_moves_and_ends_its_rules_but_undoes_no_mark(home):
    def text(globs, *items):
        return {API: f"---\nglobs: {globs}\n---\n" + "".join(f"- {item}\n" for item in items)}

    imported(home, text("*.ts", ZOD, "Use tabs.", "Log it.", "Use mauve."), API, "--mine")
    home.cli("retire", id_of(home, "Log it."), cwd=home.project())
    home.cli("forget", id_of(home, "Use mauve."), "--yes", cwd=home.project())
    imported(home, text("api/**", ZOD, "Use spaces.", "Log it.", "Use mauve."), API, "--mine")

    assert rules(home) == dict.fromkeys([ZOD, "Use spaces."], ("in force", ["api/**"]))
    assert home.files_holding("mauve") == []


def test_a_file_leaves_the_rules_of_another_project_of_the_same_name(home):
    first, second = home.project(), home.project("hobby/shop")
    for root, globs, own in ((first, "*.ts", "Use tabs."), (second, "*.go", "Use spaces.")):
        write(root, {API: f"---\nglobs: {globs}\n---\n- {ZOD}\n- {own}\n"})
        home.cli("import", API, "--mine", cwd=root)

    assert rules(home) == dict.fromkeys([ZOD, "Use tabs."], ("in force", ["*.ts"]))


def test_a_file_in_the_home_folder_is_one_file_from_every_project(home):
    for name, own in (("shop", "Use tabs."), ("blog", "Use spaces.")):
        paths = f"---\npaths: '*.ts'\n---\n{ZOD}"
        files = {"all.md": f"- {BRITISH}\n- {own}\n", "api.md": paths}
        write(home.path / ".claude/rules", files)
        home.cli("import", home.path / ".claude/rules", "--mine", cwd=home.project(name))

    for name in ("shop", "blog"):
        listed = home.json("rules", cwd=home.project(name))
        assert sorted(rule["text"] for rule in listed) == [BRITISH, "Use spaces.", ZOD]


def test_rules_for_other_paths_do_not_replace_each_other_and_survive_a_backup(home, mate):
    files = {
        ".claude/rules/web.md": '---\npaths:\n  - "web/**"\n---\nNever use `npm install`.',
        ".claude/rules/old/api.md": "---\npaths: api/**\n---\nAlways use `npm install`.",
    }
    imported(home, files, ".claude/rules", "--from", "notes", "--mine")

    def before(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return context_of(home.chat().fire("PreToolUse", **call))

    assert "Never use" in before("cd web && npm install")
    assert before("cd api && npm install") == ""
    bring(mate, home.cli("export").stdout)
    assert mate.json("rules", cwd=home.project()) == home.json("rules", cwd=home.project())


def test_its_own_repository_redacts_a_rule(home):
    text = f"---\nglobs: *.ts\n---\nSend {TOKEN} to MAUVE-7."
    write(
        home.project(), {API: text, ".cognee-memd.conf": "COGNEE_CAPTURE_REDACT_PATTERNS=MAUVE-7"}
    )
    home.cli("import", home.project() / API)

    assert len(rules(home)) == 1
    assert home.files_holding(TOKEN) == home.files_holding("MAUVE-7") == []


def test_each_agents_files(home):
    fronts = {
        ".github/instructions/py.instructions.md": ("applyTo: '**/*.py'", ["**/*.py"]),
        ".github/instructions/all.instructions.md": ('applyTo: "**"', []),
        ".windsurf/rules/a.md": ("trigger: glob\nglobs: *.go", ["*.go"]),
        ".kiro/steering/a.md": ("inclusion: fileMatch\nfileMatchPattern: 'ui/**'", ["ui/**"]),
        ".clinerules/a.md": ("paths: [Dockerfile, ./ops/]", ["**/Dockerfile", "ops/"]),
        "web/.cursor/rules/a.mdc": ("globs: *.css, src/*.js", ["web/**/*.css", "web/src/*.js"]),
        "web/.cursor/rules/b.mdc": ("alwaysApply: true", ["web"]),
    }
    files = {name: f"---\n{front}\n---\nSee {name}." for name, (front, _) in fronts.items()}
    imported(
        home, files | {"notes.md": "No rule.", ".cursorrules": "Be brief."}, ".", "--from=rules"
    )

    expected = {f"See {name}.": ("suggested", paths) for name, (_, paths) in fronts.items()}
    assert rules(home) == expected | {"Be brief.": ("suggested", [])}


@pytest.mark.parametrize(
    "typed",
    [
        "globs: *.ts,src/**/*.{js,jsx},!dist/**",
        "globs: *.ts, src/**/*.{js,jsx}, !dist/**  # not the build",
        'globs: "*.ts, src/**/*.{js,jsx}, !dist/**"',
        'globs: "*.ts", "src/**/*.{js,jsx}", "!dist/**"',
        'globs: ["*.ts", "src/**/*.{js,jsx}", "!dist/**"]',
        "globs: [*.ts, src/**/*.{js,jsx}, !dist/**]",
        "globs: *.ts; src/**/*.{js,jsx}; !dist/**",
        "Globs:*.ts,src\\**\\*.{js,jsx},!dist/**,",
        "paths:\n  - *.ts\n  - src/**/*.{js,jsx}\n  # built\n  - !dist/**",
        "paths:\n- '*.ts'\n- src/**/*.{js,jsx}\n- !dist/**\nother: [",
        "# where\npaths:\n\t- “*.ts”\n\t- “src/**/*.{js,jsx}”\n\t- “!dist/**”",
    ],
)
def test_paths_as_people_write_them(typed):
    front, _ = markdown.front_matter(f"---\n{typed}\n---\nText.\n")
    assert rule_files.globs_in(markdown.fields(front)) == ["*.ts", "src/**/*.{js,jsx}", "!dist/**"]


def test_a_file_as_windows_or_a_web_page_leaves_it(home):
    file = home.project() / "api.mdc"
    text = f"--- \nglobs: *.ts *.js\n---\n- {ZOD}\n".replace(" ", "\xa0")
    file.write_text(text, "utf-8-sig", newline="\r\n")
    home.cli("import", file)
    assert rules(home) == {ZOD: ("suggested", ["*.ts", "*.js"])}


def test_a_rule_typed_for_a_folder_is_listed(home):
    home.chat().turn("In apps/web, always use pnpm.")
    assert "- In apps/web, always use pnpm." in home.cli("rules", cwd=home.project()).stdout


def test_what_a_pattern_covers():
    names = ["*.ts", "src/**/*.{js,jsx}", "app/[id]/page.py", "lib/*.go", "!dist/**"]
    inside = ["a.ts", "x/.y/a.ts", "src/a.js", "src/x/a.jsx", "app/[id]/page.py", "lib/a.go"]
    outside = ["a.tsx", "x/src/a.js", "lib/x/a.go", "dist/a.ts"]
    assert [path for path in inside + outside if covers(names, path)] == inside


def test_paths_are_not_dropped_with_front_matter_that_has_no_end(home):
    write(home.project(), {API: f"---\nglobs: *.ts\n\n- {ZOD}\n"})
    done = home.cli("import", home.project() / API, check=False)
    assert (done.returncode, "front matter" in done.stderr, rules(home)) == (1, True, {})
