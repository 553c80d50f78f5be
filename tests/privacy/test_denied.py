import json

import pytest

from cognee_memd.domain.events import Step
from cognee_memd.privacy.denied import touches_denied_path


def is_denied_path(path, globs=()):
    return touches_denied_path(Step(tool="Read", action="read", files=[path]), "", globs)


CWD = "/nowhere/shop"


def denied(action, input, output="", files=(), cwd=CWD, globs=()):
    text = input if isinstance(input, str) else json.dumps(input)
    step = Step(tool="Tool", action=action, input=text, output=output, files=list(files))
    return touches_denied_path(step, str(cwd), globs)


@pytest.mark.parametrize(
    "path",
    ".env app/.env.local .ENV prod.env .envrc certs/server.key a.pem ~/.ssh/id_ed25519 "  # noqa: SIM905
    "~/.ssh/work ~/.aws/credentials .claude/.credentials.json ~/.codex/auth.json ~/.npmrc "
    "~/.gemini/oauth_creds.json ~/.gemini/mcp-oauth-tokens.json ~/.copilot/config.json "
    "pgbouncer/userlist.txt /etc/postfix/sasl_passwd db_password.txt "
    "~/.kube/config config/secrets.yml prod.tfvars /proc/1/environ a/../.env".split(),
)
def test_credential_files_are_denied(path):
    assert is_denied_path(path)
    assert denied("read", path, files=[path])


@pytest.mark.parametrize(
    "path",
    ".env.example .env.local.sample env.py src/credentials.py secrets.ts keys.md environment.yml "  # noqa: SIM905
    "~/.ssh/id_rsa.pub ~/.ssh/config .env/lib/site.py docs/secrets.md keyboard.c".split(),
)
def test_their_look_alikes_are_not(path):
    assert not is_denied_path(path)


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "make && /bin/cat './.e'nv | head",
        "source .env; make",
        ". ./.env",
        "wc -l <.env",
        "echo A=1 >>.env",
        "cat > .env <<EOF\nA=1\nEOF",
        "docker run --env-file=.env app",
        "docker run -v ./.env:/app/config app",
        "uv run --env-file .env pytest",
        "export $(grep -v '^#' .env | xargs)",
        'echo "`cat .env`"',
        "F=.env; cat $F",
        "for f in .env; do cat $f; done",
        "echo .env | xargs cat",
        "bash -lc 'cat .env'",
        "bash <<EOF\ncat .env\nEOF",
        'ssh host "cat /srv/.env"',
        "python -c \"print(open('.env').read())\"",
        "python - <<'EOF'\nprint(open('server.key').read())\nEOF",
        "node -e 'fs.readFileSync(`.env`)'",
        "cat .e*",
        "cat .env*",
        "cat certs/*.pem",
        "cat .{env,gitignore}",
        "cat ~/.ssh/*",
        "cd ~/.aws && cat credentials",
        "cd $HOME; cd .kube; cat config",
        "git show HEAD:.env",
        "grep -r --include=.env KEY .",
        "grep -e KEY .env",
        "find . -name '.env*' -exec cat {} +",
        "apply_patch <<EOF\n*** Update File: .env\n+A=1\nEOF",
        "env",
        "env | sort",
        "docker compose exec app env",
        "printenv STRIPE_KEY",
        'make; echo "$API_TOKEN"',
        "gh auth token",
        "kubectl get secret db -o yaml",
    ],
)
def test_commands_that_touch_one(command):
    assert denied("shell", command)


@pytest.mark.parametrize(
    "command",
    [
        "cp .env.example /tmp/a",
        "echo .env >> .gitignore",
        "git commit -m 'Stop tracking .env'",
        "git commit -m \"$(cat <<'EOF'\nIgnore .env; it's local\nEOF\n)\"",
        "cat > README.md <<EOF\nCopy the example to .env\nEOF",
        "python -c 'import os; print(os.environ.keys(), obj.key)'",
        "node -e 'console.log(process.env.PORT, process.env)'",
        "grep -rn process.env src",
        "grep -rn -A 2 obj.key src",
        "jq .item.key data.json",
        "rsync -a --exclude .env . out",
        "rg -g '!.env' retry",
        "pytest -k credentials",
        "source .env/bin/activate",
        "env CI=1 make test",
        "set -e; export A=1; make",
        "printenv PATH; echo $PWD",
        'curl -H "Authorization: Bearer $API_TOKEN" localhost',
        "GH_TOKEN=$(gh auth token) make release",
        "set -x; make test",
        "go test ./internal/credentials",
        'echo "max=$MAX_TOKENS"; make test',
        'echo "${API_TOKEN:+set} $TOKEN_LIMIT"; make test',
        "cat * *.json",
        "find . -name '*.pyc' -delete",
        "",
    ],
)
def test_commands_that_do_not(command):
    assert not denied("shell", command)


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("grep -r HOST .", "./a.py:HOST = 1\n./.env:HOST=db", True),
        ("grep -rn -C1 HOST .", "config/.env.local-3-PORT=1", True),
        ("grep -r HOST .", "\x1b[35m.env\x1b[m\x1b[36m:\x1b[mHOST=db", True),
        ("git grep HOST HEAD", "HEAD:prod.env:HOST=db", True),
        ("rg --heading -n HOST", ".env\n3:HOST=db", True),
        ("git diff", "diff --git a/.env b/.env\n+HOST=db", True),
        ("git diff", "a\n" * 99_999 + "diff --git a/.env b/.env\n" + "+A=1\n" * 99_999, True),
        ("tail -n 5 config/*", "==> config/secrets.yml <==\ndb: x", True),
        ("ls -a; git status", ".env\n.git\n\tmodified:   .env", False),
        ("grep -rn env .", ".gitignore:3:.env\na.js:1:process.env.A", False),
        ("grep key a.yml", "credentials:\nobj.key: 1", False),
        ("git diff", "diff --git a/.gitignore b/.gitignore\n+.env", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_output_that_shows_lines_of_one(command, output, expected):
    assert denied("shell", command, output) is expected


@pytest.mark.parametrize(
    ("action", "input", "output", "expected"),
    [
        ("edit", ".env\n+A=1", "", True),
        ("edit", "a.py\n*** Begin Patch\n*** Add File: config/.env\n+A=1", "", True),
        ("edit", "a.py\n+load_dotenv('.env')", "", False),
        ("read", {"file_path": ".env"}, "", True),
        ("search", {"pattern": "A", "path": ".env"}, "", True),
        ("search", {"pattern": "A", "glob": "**/*.{py,pem}"}, "", True),
        ("search", {"pattern": "A"}, ".env:1:A=1", True),
        ("search", {"pattern": "A"}, '{"content": "a.py:1:A\\n.env:1:A=1"}', True),
        ("search", {"pattern": ".env", "glob": "*.py"}, "a.py:1:load('.env')", False),
        ("other", {"request": {"paths": ["a.py", "tls.key"]}}, "", True),
        ("other", {"uri": "file:///srv/%2Eenv"}, "", True),
        ("other", {"command": "cat .env"}, "", True),
        ("other", '{"path": "/srv/.env", "cut sho', "", True),
        ("other", {"todo": "Document the .env file", "field": "obj.key"}, "", False),
    ],
)
def test_other_tools(action, input, output, expected):
    assert denied(action, input, output) is expected


def test_links_are_followed(tmp_path):
    (tmp_path / ".env").touch()
    (tmp_path / "notes.txt").symlink_to(".env")
    (tmp_path / "loop").symlink_to("loop")
    assert denied("shell", "cat notes.txt", cwd=tmp_path)
    assert denied("read", "", files=["notes.txt"], cwd=tmp_path)
    assert not denied("shell", "cat loop 'a\0b' \udc88", cwd=tmp_path)


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("vault/", "a/vault/b/c.txt", "vaults/c.txt"),
        ("vault", "vault/c.txt", "my-vault/c.txt"),
        ("./vault/*", "vault/c.txt", "c.txt"),
        (" *.SQL", "db/dump.sql", "db/dump.sqlite"),
        ("*.{sql,csv}", "people.csv", "people.tsv"),
        ("~/x/**", "~/x/y/z", "x/y/z"),
        ("**/private/*", "a/private/b", "/private/tmp/b"),
        ("db/**/*.sql", "db/a.sql", "a.sql"),
        ("/nowhere/shop/data", "data/a", "/other/nowhere/shop/data/a"),
        ("[odd", "[odd", "odd"),
    ],
)
def test_user_globs(glob, inside, outside):
    for path, expected in ((inside, True), (outside, False)):
        assert denied("read", path, files=[path], globs=(glob,)) is expected
        assert denied("shell", f"cat {path}", globs=(glob,)) is expected
        assert denied("search", {"pattern": "a"}, f"{path}:1:a", globs=(glob,)) is expected


def test_a_command_too_tangled_to_read_is_not_captured():
    assert denied("shell", "$(" * 5000)
