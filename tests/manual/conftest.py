"""Reads the manual. A test that takes `page` runs once for README.md and for each page of docs/."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Command:
    words: list[str]
    shown: list[str]  # the lines of output that the page gives

    def __str__(self):
        return shlex.join(self.words)


@dataclass
class Block:
    place: str
    section: str
    introduction: str  # the paragraph before it
    language: str
    title: str | None  # the name of the file that it is
    text: str

    @property
    def commands(self):
        if self.language not in ("sh", "console"):
            return []
        found = []
        for line in self.text.replace("\\\n", "").splitlines():
            if self.language == "sh" or line.startswith("$ "):
                if words := shlex.split(line.removeprefix("$ "), comments=True):
                    found.append(Command(words, []))
            else:
                assert found, f"{self.place}: a console block starts with `$ `. Without output, use sh."
                found[-1].shown.append(line)
        return found


@dataclass
class Page:
    path: Path

    @cached_property
    def tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text("utf-8"))

    @cached_property
    def blocks(self):
        found, section, paragraph = [], "", ""
        for before, token in zip([None, *self.tokens], self.tokens, strict=False):
            if token.type == "inline":
                paragraph = token.content
                section = paragraph if before.type == "heading_open" else section
            elif token.type in ("fence", "code_block"):
                language, title = re.fullmatch(r'(.*?)(?: title="(.+)")?', token.info).groups()
                place = f"{self.path.name}:{token.map[0] + 1}"
                found.append(Block(place, section, paragraph, language, title, token.content))
        return found

    def inline(self, kind):
        return [child for token in self.tokens for child in token.children or [] if child.type == kind]

    @property
    def anchors(self):
        """Return the headings' anchors, as GitHub makes them."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = [text.content for opening, text in pairs if opening.type == "heading_open"]
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def pytest_generate_tests(metafunc):
    if "page" in metafunc.fixturenames:
        paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
        metafunc.parametrize("page", list(map(Page, paths)), ids=[path.stem for path in paths])


@pytest.fixture
def read_page():
    return Page
