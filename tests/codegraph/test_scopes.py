"""A local variable hides an import of its name, and only where it is in scope."""

import pytest

from cognee_memd.codegraph import languages

IMPORTS = {
    "py": "from shop import pay\n",
    "js": "import {pay} from './shop'\n",
    "ts": "import {pay} from './shop'\n",
    "go": 'package a\nimport "shop/pay"\n',
    "rs": "use crate::shop::pay;\n",
}


def calls_import(ending, source):
    facts = languages.extract(f"a.{ending}", f"{IMPORTS[ending]}{source}\n".encode())
    return any(call.partition(".")[0] == "pay" for call in facts.references.calls)


@pytest.mark.parametrize(
    ("ending", "source"),
    [
        ("py", "def f(pay): pay()"),
        ("py", "def f(*, pay: int = 1): pay.now()"),
        ("py", "def f():\n if a:\n  b, pay = c\n pay()"),
        ("py", "def f():\n with a as pay: pay()"),
        ("py", "def f():\n def pay(): ...\n pay()"),
        ("py", "def f():\n match a:\n  case [pay]: pay()"),
        ("py", "[pay() for pay in a]"),
        ("js", "function f({a: pay}) { pay() }"),
        ("js", "const f = pay => pay()"),
        ("js", "function f() { { var pay = a } pay() }"),
        ("js", "for (const pay of a) pay()"),
        ("ts", "function f(pay: Pay = a) { pay() }"),
        ("ts", "function f() { const {pay} = a; pay?.now() }"),
        ("go", "func f(pay T) { pay.Now() }"),
        ("go", "func f() { for _, pay := range a { pay.Now() } }"),
        ("go", "func f() { pay := a(); pay.Now() }"),
        ("rs", "fn f(pay: fn()) { pay() }"),
        ("rs", "fn f() { let pay = a; pay() }"),
        ("rs", "fn f() { match a { Some(pay) => pay() } }"),
    ],
)
def test_a_local_variable_is_not_the_import(ending, source):
    assert not calls_import(ending, source)


@pytest.mark.parametrize(
    ("ending", "source"),
    [
        ("py", "def f(pay): ...\ndef g(): pay()"),
        ("py", "def f(a=pay): a.pay = 1; pay()"),
        ("py", "class A:\n pay = 1\n def pay(self): pay()"),
        ("js", "function f() { { let pay = a } pay() }"),
        ("js", "function f({pay: a, b = pay}) { pay() }"),
        ("js", "function f() { const pay = require('./pay'); pay() }"),
        ("ts", "function f(a: (pay: A) => void) { pay() }"),
        ("go", "func f() { pay := pay.New() }"),
        ("go", "func f(a func(pay T)) { pay.New() }"),
        ("rs", "fn f() { let pay = pay(); }"),
        ("rs", "fn f(pay: u8) { pay::now() }"),
    ],
)
def test_the_import_is_still_meant_elsewhere(ending, source):
    assert calls_import(ending, source)
