import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from posterity.kinds import kind_names

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_readme_leads_somewhere():
    """Building the manual checks the other pages' links."""
    for file, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", README.read_text()):
        assert (ROOT / file).exists(), file
        assert not anchor or anchor in anchors(ROOT / file), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    text = README.read_text()
    pages = [page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in text] == []


@pytest.mark.parametrize("page", ["README.md", "docs/choosing.md"])
def test_every_kind_is_offered(page):
    text = (ROOT / page).read_text()
    assert [name for name in kind_names() if f"[`{name}`]" not in text] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/contributing.md"])
def test_every_path_that_a_contributor_is_sent_to_exists(page):
    """A path begins at the checkout, or at the package that its row or its table names."""
    named, package = set(), ROOT
    for line in (ROOT / page).read_text().splitlines():
        if heading := re.match(r"\| In `([\w.]+)`", line):
            package = ROOT.joinpath("core", *heading[1].split("."))
        elif not line:
            package = ROOT
        layer = re.match(r"\| (\w+) \|", line)
        folder = next(ROOT.glob(f"{layer[1]}/posterity*"), ROOT) if layer else package
        named |= {folder / path for path in re.findall(r"`([\w./]+(?:\.pyi?|/))`", line)}
    assert len(named) > 5
    made_by_the_reader = {ROOT / "site", ROOT / "core/posterity/kinds/combine.py"}
    assert {path for path in named - made_by_the_reader if not path.exists()} == set()


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = {
        file.relative_to(package.parent).as_posix()
        for package in ROOT.glob("[a-z]*/posterity*")
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert "posterity/scans/layouts.toml" in files
    assert files - packed == set()
