"""Follows a page as its reader would: types each command, and runs each piece of Python.

A `text` block shows lines that the block before it prints, in order. It may leave lines out, wrap a
long one, and put `…` in place of part of one.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

from click.testing import CliRunner
from markdown_it import MarkdownIt

from posterity_cli.main import main
from posterity_client import Client

ROOT = Path(__file__).parents[2]


def examples(page, before=None):
    text = page.read_text().partition(before)[0] if before else page.read_text()
    blocks = [t for t in MarkdownIt().parse(text) if t.type in ("fence", "code_block")]
    assert blocks, f"{page.name} has no examples"
    return blocks


def follow(page, before=None):
    """Run a page's examples in the current folder, and hold their output to what it shows."""
    printed = ""
    for block in examples(page, before):
        place = f"{page.name}, line {block.map[0] + 1}"
        if block.info == "sh":
            printed = "".join(_type(words) for words in _commands(block.content))
        elif block.info == "python":
            printed = _run_python(block.content, place)
        else:
            assert block.info == "text", f"{place}: mark the block as sh, python or text"
            missing = first_missing(block.content, printed)
            assert not missing, f"{place} shows\n{missing}\nbut the output is\n{printed}"


def first_missing(shown, printed):
    """Return the first shown line that was not printed in its turn, whatever the spacing."""
    rest = " ".join(printed.split())
    for line in shown.splitlines():
        parts = [re.escape(" ".join(part.split())) for part in line.split("…")]
        found = re.search(rf"(?<!\S){'.*?'.join(parts)}(?!\S)", rest)
        if found:
            rest = rest[found.end() :]
        elif line.strip():
            return line
    return None


def _commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def _type(words):
    program, *arguments = words
    if program == "make":  # not run, since `make test` would run this again
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        assert set(arguments) <= set(targets), shlex.join(words)
        return ""
    assert program == "posterity", f"this test cannot yet run: {shlex.join(words)}"
    if len(arguments) > 1 and arguments[1].isdigit():
        # A page counts runs from 1, and tells a reader on a shared server to use their own numbers.
        with Client() as client:
            arguments[1] = str(client.runs(author=client.me().name)[-int(arguments[1])].id)
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    return result.stdout


def _run_python(code, place):
    with redirect_stdout(io.StringIO()) as output:
        exec(compile(code, place, "exec"), {})
    return output.getvalue()
