"""What the user can say when a table is misjudged, and that each piece of advice works."""

import ast
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import posterity
from posterity.errors import InputError
from posterity.kinds import get_kind
from posterity.scans.roles import ROLES
from tests.support.kinds import computed

FOUR = "a,3.0,0.10,0.90\nb,2.0,0.10,0.80\nc,-4.0,0.10,0.70\nd,5.0,0.10,0.60\n"
ONE_SIDED = "id,z,p,n\na,2.000,0.02275,99\nb,-1.000,0.84134,99\nc,0.500,0.30854,99\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id;note,p\na;x,0.1\nb;y,0.2\n", {"separator": "comma"}),
        ("made,2024\nid,p\nTitle,0.1\nb,0.2\n", {"header_row": "2"}),
        ("1,2\na,0.1\nb,0.2\n", {"header_row": 1, "column": ["p=2"]}),
        ("a,0.1\nb,0.2\n", {"header_row": 0, "column": ["p=2"]}),
        ("id,,p,p\na,,0.5,0.1\nb,,0.5,0.2\n", {"column": ["p=4"]}),
        ("\n" * 3 + "note\n" * 300 + "id,p\na,0.1\nb,0.2\n", {"header_row": 304}),
    ],
)
def test_the_options_overrule_the_guess(tmp_path, content, options):
    (tmp_path / "scan").write_text(content)
    result = computed("fdr", files={"data": tmp_path / "scan"}, **options)
    assert 10 ** result.tables["tests"]["log10_p"].to_numpy() == pytest.approx([0.1, 0.2])


def test_a_sheets_rows_and_columns_are_counted_as_excel_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active["C3"], book.active["D3"], book.active["C4"], book.active["D4"] = "x", "x", 0.5, 0.1
    book.save(tmp_path / "book.xlsx")
    result = computed("fdr", files={"data": tmp_path / "book.xlsx"}, header_row=3, column=["p=4"])
    assert list(result.tables["tests"]["log10_p"]) == pytest.approx([-1])


def test_a_number_in_a_heading_is_not_taken_for_a_position(table_of):
    table = table_of(",".join(["12-0.0", *"abcdefghijk"]) + "\n" + ",".join("1" * 12))
    assert (table.find("11"), table.find("#12")) == ("j", "k")
    with pytest.raises(InputError, match="no column '12'"):
        table.find("12")


def advice_in(message):
    """Return each set of options that a message spells out."""
    advice = []
    for sentence in re.split(r"\.(?: |$)|, or ", message):
        pairs = re.split(rf"\b((?:{'|'.join(ROLES)})=)", sentence)[1:]
        given = [
            role + name.split(" or ")[0].split(": ")[0]
            for role, name in zip(*[iter(pairs)] * 2, strict=True)
        ]
        if " or " in sentence.partition("=")[2]:
            advice += [{"column": [pair]} for pair in given if "NAME" not in pair]
        elif given and "NAME" not in sentence:
            advice.append({"column": given})
        elif found := re.search(r"option (separator|sides) as (\w+)", sentence):
            advice.append({found[1]: found[2]})
    return advice


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("fdr", "id,p,p\na,0.1,0.2\n"),
        ("fdr", "id,id,p\na,b,0.2\n"),
        ("fdr", ",One,,Two,\nSNP,Beta,P-value,Beta,P-value\nrs1,0.1,0.3,0.2,0.01\n"),
        ("fdr", "id,beta,se,p\n" + FOUR),
        ("fdr", "id,z,maf,P value\n" + FOUR),
        ("fdr", "id,P\n" + "a,0.13\nb,7.3\n" * 5),
        ("fdr", "id,t\na,2.5\n"),
        ("fdr", "id,t,beta,se\na,2.5,0.5,0.2\n"),
        ("fdr", "estimate,se\n0.8,0.1\n1.1,0.1\n1.3,0.1\n"),
        ("fdr", "SNP\tP\tMAF\tA1 A2\n" + "rs1\t0.001\t0.31\tA\tG\n" * 4),
        ("intervals", ONE_SIDED),
    ],
)
def test_each_piece_of_advice_ends_the_refusal(tmp_path, kind, content):
    (tmp_path / "scan").write_text(content)
    inputs = {
        "files": {"data": tmp_path / "scan"},
        "prior": None if kind == "fdr" else "normal:0,0.01",
    }
    with pytest.raises(InputError) as refusal:
        computed(kind, **inputs)
    advice = advice_in(str(refusal.value))
    assert advice
    for options in advice:
        table = next(iter(computed(kind, **inputs, **options).tables.values()))
        assert np.isfinite(table["log10_p"]).all(), options


def test_every_option_that_a_readers_message_names_exists():
    core = Path(posterity.__file__).parent
    for folders, kind in ((("tables", "scans"), "fdr"), (("tables", "cohorts"), "doublethink")):
        trees = (
            ast.parse(file.read_text()) for name in folders for file in (core / name).rglob("*.py")
        )
        # A docstring is the only text that stands as a statement.
        nodes = [node for tree in trees for node in ast.walk(tree)]
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings]
        found = (re.findall(r"the options? (\w+)(?: and (\w+_\w+))?", str(text)) for text in texts)
        named = {name for some in found for pair in some for name in pair if name}
        assert "sheet" in named
        assert named - {"column"} <= get_kind(kind).parameters.model_fields.keys()
