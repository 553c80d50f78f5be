"""Each link in the manual leads somewhere, and each page that the source names exists."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.harness import CHECKOUT

PAGES = [CHECKOUT / f"{name}.md" for name in ("README", "ARCHITECTURE", "CHANGELOG")]
PAGES += sorted(CHECKOUT.glob("docs/*.md"))
SOURCES = ("daemon", "shims", "systemd", "launchd", ".ci", ".claude-plugin", ".github")
NAMED_PAGE = re.compile(r"(?<![\w/])docs/[\w-]+\.md(?:#[\w-]+)?")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = (child for token in tokens(page) for child in token.children or [])
    return [link for each in inline if (link := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """As GitHub makes them: a heading that is repeated gets a number."""
    found = []
    for opening, inline in pairwise(tokens(page)):
        if opening.type == "heading_open":
            words = "".join(child.content for child in inline.children)
            found.append(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in found for n in range(found.count(name))}


def is_broken(link, page):
    url = urlsplit(unquote(link))
    if url.scheme:
        return False
    target = page.parent / url.path if url.path else page
    return not target.exists() or bool(url.fragment and url.fragment not in anchors(target))


def test_each_relative_link_and_anchor_exists():
    found = [(page, link) for page in PAGES for link in links(page)]

    assert found
    assert [f"{page.name}: {link}" for page, link in found if is_broken(link, page)] == []


def test_each_page_that_the_source_names_exists():
    files = [CHECKOUT / "Makefile", CHECKOUT / "pyproject.toml"]
    files += [file for folder in SOURCES for file in (CHECKOUT / folder).rglob("*")]
    found = [
        (file.relative_to(CHECKOUT), name)
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for name in NAMED_PAGE.findall(file.read_text("utf-8", errors="replace"))
    ]

    assert found
    assert [f"{file}: {name}" for file, name in found if is_broken(name, PAGES[0])] == []
