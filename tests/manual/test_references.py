"""What the manual points to exists: links, anchors, commands, flags, functions and scripts."""

import re
from functools import cache
from pathlib import Path

from steelflow import api
from steelflow.cli import app

ROOT = Path(__file__).parents[2]
FLAG = r"(?<![\w-])--[a-z][a-z-]*"
OTHER_PROGRAMS = {"--nthreads"}  # Dask's


@cache
def commands():
    """Return each command, such as "data check", with its flags."""

    def walk(parent, words):
        for name in parent:
            if not name.startswith("-"):
                child = parent[name]
                arguments = child.assemble_argument_collection() if child.default_command else []
                yield " ".join([*words, name]), {flag for argument in arguments for flag in argument.names}
                yield from walk(child, [*words, name])

    return dict(walk(app, []))


def links(page):
    return [link.attrs["href"] for link in page.inline("link_open")] + [
        image.attrs["src"] for image in page.inline("image")
    ]


def test_links_lead_somewhere(page, read_page):
    for link in links(page):
        if not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            target = page.path.parent / file if file else page.path
            assert target.exists(), link
            assert not anchor or anchor in read_page(target).anchors, link


def test_the_readme_lists_every_page(read_page):
    listed = {ROOT / link for link in links(read_page(ROOT / "README.md"))}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()


def test_commands_flags_and_functions_in_the_text_exist(page):
    spans = [span.content for span in page.inline("code_inline")]
    whole = page.path.read_text("utf-8")
    scripts = "".join((ROOT / path).read_text("utf-8") for path in re.findall(r"benchmarks/\w+\.py", whole))
    known = set().union(*commands().values(), re.findall(FLAG, scripts), OTHER_PROGRAMS, ["--help"])
    for span in spans:
        words = span.removeprefix("steelflow ").split()
        name = next((name for name in (" ".join(words[:2]), *words[:1]) if name in commands()), None)
        flags = set(re.findall(FLAG, span))
        if span.startswith("steelflow ") and not words[0].isupper() and not words[0].startswith("-"):
            assert name, span
        if name:
            assert flags <= commands()[name] | {"--help"}, span
        elif span.startswith("--"):
            assert flags <= known, span
    assert set(re.findall(r"(?:^| |steelflow\.)api\.([a-z_]+)", " ".join(spans))) <= set(dir(api))


def test_scripts_exist_and_have_the_flags_given_to_them(page):
    lines = [str(command) for block in page.blocks for command in block.commands]
    for line in lines + [span.content for span in page.inline("code_inline")]:
        if found := re.match(r"(?:python3? )?((?:benchmarks|\.ci)/[\w.]+|bootstrap\.py)(.*)", line):
            source = (ROOT / found[1]).read_text("utf-8")
            assert set(re.findall(FLAG, found[2])) <= set(re.findall(FLAG, source)), line
            if found[1] == "bootstrap.py" and found[2]:
                assert f"bootstrap.py {found[2].split()[0]}" in source, line


def test_every_command_is_in_the_manual():
    text = " ".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    for name in commands():
        assert re.search(rf"`{name.split()[-1]}`|(`|steelflow ){name}\b", text), name
