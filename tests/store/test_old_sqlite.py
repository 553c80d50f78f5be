"""Our SQL must run on SQLite 3.34. This reads it; `make test-oldest` runs it there."""

import ast
import re
import sqlite3

import pytest

from cognee_memd.store import schema

MATH = "a?(?:cos|sin|tan)h?|atan2|ceil|ceiling|degrees|exp|floor|ln|log|log10|log2|mod|pi|pow|power"
FUNCTIONS = (
    f"{MATH}|radians|sign|sqrt|trunc|concat|concat_ws|format|if|octet_length|string_agg|timediff"
    r"|unhex|unistr|unixepoch|json_error_position|json_pretty|jsonb\w*"
)
TOO_NEW = re.compile(
    r"\b(?:RETURNING|DROP\s+COLUMN|MATERIALIZED|STRICT|(?:RIGHT|FULL)\s+(?:OUTER\s+)?JOIN"
    r"|DISTINCT\s+FROM|ON\s+CONFLICT\s+DO\s+UPDATE|table_list|contentless_delete)\b"
    rf"|->|'(?:subsec|subsecond)'|\b(?:{FUNCTIONS})\("
    r"|\b(?:group_concat|json_group_array|json_group_object)\([^()]*ORDER\s+BY"
)


def sql_in(file):
    if file.suffix == ".sql":
        return [re.sub("--.*", "", file.read_text())]
    nodes = list(ast.walk(ast.parse(file.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    return [value for value in constants if isinstance(value, str)]


def test_no_statement_or_migration_needs_a_later_sqlite():
    files = [*schema.MIGRATIONS.parent.rglob("*.py"), *schema.MIGRATIONS.glob("*.sql")]
    texts = [(file.name, text) for file in files for text in sql_in(file)]

    assert sum("SELECT" in text for _, text in texts) > 100
    assert [(name, found) for name, text in texts for found in TOO_NEW.findall(text)] == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t RETURNING a",
        "ALTER TABLE t DROP COLUMN b",
        "WITH u AS MATERIALIZED (SELECT 1) SELECT * FROM u",
        "INSERT INTO t VALUES (1, 2) ON CONFLICT DO UPDATE SET b = 3",
        "CREATE TABLE u (a INT) STRICT",
        "SELECT b ->> 'key' FROM t",
        "SELECT unixepoch()",
        "SELECT sqrt(a) FROM t",
        "SELECT group_concat(a ORDER BY b) FROM t",
    ],
)
def test_the_check_sees_what_came_later(statement):
    assert TOO_NEW.search(statement)


def test_an_older_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    with pytest.raises(schema.StoreUnavailable, match=r"SQLite 3\.26\.0, and 3\.34 or later"):
        schema.open_for_writing(tmp_path / "memd.db")
