"""What is taken from each language, and where its imports lead."""

from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_memd.codegraph import languages
from cognee_memd.codegraph.linker import Layout, Linker
from cognee_memd.domain.code_graph import GRAMMARS, grammar_of


def symbols(path, source):
    facts = languages.extract(path, dedent(source).encode())
    return " ".join(f"{symbol.name}:{symbol.line}" for symbol in facts.symbols)


def links(files, path):
    """For each file that `path` depends on: the names it calls, and with a ~ those it only uses."""
    facts = {
        name: languages.extract(name, dedent(source).encode())
        for name, source in files.items()
        if grammar_of(name)
    }
    modules = languages.language_of(path).modules(Layout(files, facts.get, files.get))
    return {
        link.path: " ".join(link.calls + [f"~{name}" for name in link.uses])
        for link in Linker(modules).links(path)
    }


def test_python_symbols():
    source = """\
        LIMIT = 3
        a, b = 1, 2
        @decorated
        class Cart(Base):
            size = 0
            async def add(self):
                def helper(): pass
            class Line: pass
        try:
            from fast import loads
        except ImportError:
            loads = None
            def dumps(): pass
    """
    assert symbols("a.py", source) == "LIMIT:1 a:2 b:2 Cart:4 Cart.add:6 Cart.Line:8 dumps:13"


PYTHON = {
    "pyproject.toml": "",
    "src/shop/__init__.py": "from .cart import Cart as Basket\nfrom . import pay",
    "src/shop/cart.py": "class Cart:\n    def empty(): pass\nLIMIT = 1",
    "src/shop/pay/__init__.py": "from .card import *",
    "src/shop/pay/card.py": "def charge(): pass",
    "src/shop/json.py": "def loads(): pass",
    "plugins/export/csv_out.py": "def write(): pass",
    "services/mail/pyproject.toml": "",
    "services/mail/mailer/__init__.py": "def send(): pass",
    "tests/fixtures/requests/__init__.py": "def get(): pass",
    "tools/helper.py": "def go(): pass",
    "tools/json.py": "def loads(): pass",
}
INIT, CART, CARD = "src/shop/__init__.py", "src/shop/cart.py", "src/shop/pay/card.py"
PAY = "src/shop/pay/__init__.py"


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("tests/t.py", "from shop.cart import Cart, LIMIT\nCart()", {CART: "Cart ~LIMIT"}),
        ("tests/t.py", "import shop.cart\nshop.cart.Cart.empty()", {CART: "Cart.empty", INIT: ""}),
        ("tests/t.py", "import shop.cart as c\nclass A(c.Cart): pass", {CART: "~Cart"}),
        ("tests/t.py", "from shop import Basket\nBasket()", {CART: "Cart", INIT: ""}),
        ("tests/t.py", "from shop import pay\npay.charge()", {PAY: "", CARD: "charge"}),
        ("tests/t.py", "from plugins.export import csv_out", {"plugins/export/csv_out.py": ""}),
        ("t.py", "import mailer\nmailer.send()", {"services/mail/mailer/__init__.py": "send"}),
        ("tools/run.py", "import helper\nhelper.go()", {"tools/helper.py": "go"}),
        ("src/shop/pay/x.py", "def f():\n    from ..cart import Cart", {CART: "~Cart"}),
        ("src/shop/x.py", "from .pay.card import *\ncharge()\nprint()", {CARD: "charge"}),
        ("src/shop/x.py", "from .pay.card import *\ndef charge(): pass\ncharge()", {CARD: ""}),
        # None of these is ours, though a file or a function here has the name.
        ("src/shop/x.py", "import json, cart\njson.loads()\ncharge()\nx.charge()", {}),
        ("tools/run.py", "import json\njson.loads()", {}),
        ("t.py", "import requests\nrequests.get()", {}),
        ("t.py", "from ....shop import cart", {}),
    ],
)
def test_python_links(path, source, expected):
    assert links(PYTHON | {path: source}, path) == expected


def test_import_cycles_end():
    files = {
        "a.py": "from b import *\nfrom b import x",
        "b.py": "from a import *\nfrom a import x",
        "c.py": "from a import *\nx()\ny()",
    }
    assert links(files, "c.py") == {"a.py": ""}


def test_typescript_symbols():
    source = """\
        export interface Item { id: string }
        export type Id = string
        export const LIMIT = 3, total = (a: number) => { const inner = 1 }
        export default abstract class Cart<T> {
          count = 0
          onClick = () => {}
          async add() {}
        }
        enum Colour { Red }
        namespace Tax { export function rate() {} }
        declare function external(): void
    """
    assert symbols("a.ts", source) == (
        "Item:1 Id:2 LIMIT:3 total:3 Cart:4 Cart.onClick:6 Cart.add:7 Colour:9 Tax:10 Tax.rate:10"
        " external:11"
    )


def test_commonjs_symbols():
    source = """\
        const fs = require("fs")
        function View() {}
        View.prototype.render = function () {}
        exports.parse = () => {}
        const api = { get() {}, "a key": () => {}, put: () => {}, size: 1 }
    """
    assert symbols("a.js", source) == "View:2 View.render:3 parse:4 api:5 api.get:5 api.put:5"


SCRIPTS = {
    "tsconfig.base.json": '{"compilerOptions": {/* aliases */ "paths": {"@/*": ["./src/*"],},}}',
    "tsconfig.json": '// a comment\n{"extends": "./tsconfig.base", "include": ["src/**/*"]}',
    "package.json": '{"imports": {"#old/*": "./lib/*.js"}}',
    "src/cart.ts": "export class Cart { static of() {} }\nexport default function make() {}",
    "src/ui/index.ts": "export * from './Button'\nexport { default as build } from '../cart'",
    "src/ui/Button.tsx": "export const Button = () => <button />",
    "src/again.ts": "import { Cart } from './cart'\nexport { Cart as Basket }",
    "src/react.ts": "export function useState() {}",
    "lib/sum.js": "function sum() {}\nmodule.exports = sum",
    "lib/maths.js": "const sum = require('./sum')\nfunction d() {}\nmodule.exports = {sum, div: d}",
    "packages/log/package.json": '{"name": "@shop/log", "main": "dist/index.js"}',
    "packages/log/src/index.ts": "export function warn() {}",
    "packages/broken/package.json": "{",
}
CART_TS, UI, BUTTON = "src/cart.ts", "src/ui/index.ts", "src/ui/Button.tsx"
SUM, MATHS = "lib/sum.js", "lib/maths.js"


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("src/a.ts", "import m, { Cart as C } from './cart'; m(); new C()", {CART_TS: "Cart make"}),
        ("src/a.ts", "import * as c from './cart.js'; c.Cart.of()", {CART_TS: "Cart.of"}),
        ("src/a.ts", "import type { Cart } from '@/cart'", {CART_TS: "~Cart"}),
        ("src/a.tsx", "import { Button } from './ui'; <Button />", {UI: "", BUTTON: "Button"}),
        ("src/ui/a.ts", "import { build } from '.'; build()", {UI: "", CART_TS: "make"}),
        ("a.ts", "import { Basket } from './src/again'", {"src/again.ts": "", CART_TS: "~Cart"}),
        ("src/a.ts", "const { Cart } = await import('./cart'); new Cart()", {CART_TS: "Cart"}),
        ("src/a.ts", "import './cart'", {CART_TS: ""}),
        ("a.ts", "import add = require('./lib/sum'); add()", {SUM: "sum"}),
        ("a.js", "const B = require('./lib/sum'); class A extends B {}", {SUM: "~sum"}),
        ("a.js", "const add = require('./lib/sum'); add()", {SUM: "sum"}),
        ("a.js", "const m = require('#old/maths'); m.sum(); m.div()", {MATHS: "d", SUM: "sum"}),
        ("a.js", "const over = require('./lib/maths').div; over()", {MATHS: "d"}),
        ("a.mjs", "import {warn} from '@shop/log'; warn()", {"packages/log/src/index.ts": "warn"}),
        ("src/a.ts", "import { useState } from 'react'; useState(); make(); x.of()", {}),
        ("a.js", "require(name); require('../lib/sum'); require('./package.json')", {}),
    ],
)
def test_script_links(path, source, expected):
    assert links(SCRIPTS | {path: source}, path) == expected


def test_go_symbols():
    source = """\
        package shop
        const (
            A, B = 1, 2
        )
        var (
            _ = 1
            cache = 2
        )
        type Cart[T any] struct{}
        func (c *Cart[T]) Add() { var inner = 1 }
        func New() {}
    """
    assert symbols("a.go", source) == "A:3 B:3 cache:7 Cart:9 Cart.Add:10 New:11"


GO = {
    "go.mod": "// shop\nmodule example.com/shop\n",
    "pay-v2/card.go": "package pay\nfunc Charge() {}\ntype Card struct{}",
    "pay-v2/refund.go": "package pay\nfunc Refund() {}",
    "pay-v2/card_test.go": "package pay\nfunc fake() {}",
    "tools/go.mod": "module example.com/shop/tools",
    "tools/lint/lint.go": "package lint\nfunc Run() {}",
}
CARD_GO, REFUND = "pay-v2/card.go", "pay-v2/refund.go"
PAY_GO = '"example.com/shop/pay-v2"'


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("m.go", f"main\nimport {PAY_GO}\nfunc f(c pay.Card) {{ pay.Charge() }}", "Charge ~Card"),
        ("m.go", f"main\nimport p {PAY_GO}\nfunc f() {{ p.Charge() }}", "Charge"),
        ("m.go", f"main\nimport . {PAY_GO}\nfunc f() {{ Charge() }}", "Charge"),
        ("m.go", f"main\nimport _ {PAY_GO}", {CARD_GO: "", REFUND: ""}),
        ("pay-v2/x.go", "pay\nfunc f(c *Card) { Charge(); fake(); c.Refund() }", "Charge ~Card"),
        ("pay-v2/x_test.go", "pay\nfunc f() { fake() }", {"pay-v2/card_test.go": "fake"}),
        ("pay-v2/x_test.go", "pay_test\nfunc f() { Charge() }", {}),
        ("pay-v2/x.go", 'pay\nimport "other.org/x"\nfunc f(c x.Card) { x.Charge() }', {}),
        ("m.go", 'main\nimport "example.com/shopping/pay"\nfunc f() { pay.Charge() }', {}),
        (
            "m.go",
            'main\nimport "example.com/shop/tools/lint"\nfunc f() { lint.Run() }',
            {"tools/lint/lint.go": "Run"},
        ),
    ],
)
def test_go_links(path, source, expected):
    expected = {CARD_GO: expected} if isinstance(expected, str) else expected
    assert links(GO | {path: f"package {source}\n"}, path) == expected


def test_rust_symbols():
    source = """\
        mod elsewhere;
        pub const LIMIT: u8 = 2;
        pub struct Cart<T>(T);
        impl<T> Display for Cart<T> { fn fmt(&self) {} }
        trait Pay { fn pay(&self); }
        macro_rules! retry { () => {} }
        mod tests { fn works() {} }
    """
    assert symbols("a.rs", source) == (
        "LIMIT:2 Cart:3 Cart.fmt:4 Pay:5 Pay.pay:5 retry:6 tests:7 tests.works:7"
    )


RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"',
    "src/lib.rs": "pub mod cart; pub mod pay; pub use cart::Cart; fn setup() {}",
    "src/cart.rs": "mod line; pub struct Cart; impl Cart { pub fn new() {} } fn total() {}",
    "src/cart/line.rs": "",
    "src/pay/mod.rs": "pub mod card;",
    "src/pay/card.rs": "pub fn charge() {}",
    "tests/common/mod.rs": "pub fn fake() {}",
    "broken/Cargo.toml": "[package",
}
LINE, CART_RS, CARD_RS = "src/cart/line.rs", "src/cart.rs", "src/pay/card.rs"


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (LINE, "use crate::pay::card::charge; fn f() { charge() }", {CARD_RS: "charge"}),
        (LINE, "use crate::pay::{card::{self as c}}; fn f() { c::charge() }", {CARD_RS: "charge"}),
        (LINE, "use crate::{pay::card::{self}}; fn f() { card::charge() }", {CARD_RS: "charge"}),
        (LINE, "fn f() { crate::Cart::new(); }", {CART_RS: "Cart.new"}),
        (LINE, "fn f() { super::super::setup() }", {"src/lib.rs": "setup"}),
        (LINE, "use super::*; fn f() { total() }", {CART_RS: "total"}),
        (LINE, "fn f() { assert!(super::total() > x.setup()) }", {CART_RS: "total"}),
        (LINE, "mod tests { use super::*; fn f() { total(); super::total() } }", {}),
        (LINE, "mod tests { use super::super::total; }", {CART_RS: "~total"}),
        (LINE, "use std::cart::Cart; fn f() { Cart::new(); charge() }", {}),
        ("src/pay/mod.rs", "mod card; fn f() { self::card::charge() }", {CARD_RS: "charge"}),
        (
            "src/main.rs",
            "use my_shop::Cart; fn main() { Cart::new(); }",
            {CART_RS: "Cart.new ~Cart"},
        ),
        ("tests/t.rs", "mod common; fn f() { common::fake() }", {"tests/common/mod.rs": "fake"}),
    ],
)
def test_rust_links(path, source, expected):
    assert links(RUST | {path: source}, path) == expected


WORDS = (
    *("import", "from", "export", "default", "require", "use", "mod", "super", "crate", "self"),
    *("class", "def", "fn", "func", "impl", "package", "const", "as", "module.exports", "a", "b"),
    *("'./a'", '"a"', "::", "\n", *".,;:*=(){}!"),
)


@given(st.sampled_from(sorted(GRAMMARS)), st.lists(st.sampled_from(WORDS), max_size=30))
def test_half_written_code_links_only_to_files_that_exist(suffix, words):
    files = {f"{name}{suffix}": " ".join(words) for name in "ab"}
    assert set(links(files, f"b{suffix}")) <= {f"a{suffix}"}
