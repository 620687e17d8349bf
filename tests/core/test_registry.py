import shutil
import subprocess
import sys
from typing import Annotated

import pytest
from pydantic import Field

import posterity
from posterity.errors import InputError
from posterity.kinds import get_kind, kind_names
from posterity.options import NAMES_COLUMNS, RARE, ColumnNames, Parameters, options_of
from posterity.priors import FlatPrior, ModelPrior
from posterity.tables import Source

FILE = {"data": Source.at("scan.csv")}


@pytest.mark.parametrize("name", kind_names())
def test_every_option_of_a_kind_has_help(name):
    kind = get_kind(name)
    assert kind.name == name
    fields = kind.parameters.model_fields
    assert [option for option, field in fields.items() if not field.description] == []


@pytest.mark.parametrize(
    ("name", "options", "inputs", "message"),
    [
        ("fdr", {}, {"files": {}}, "fdr needs a file"),
        ("fdr", {}, {"files": FILE | {"more": FILE["data"]}}, "takes no file as 'more'"),
        ("fdr", {}, {"files": FILE, "prior": FlatPrior()}, "fdr takes no prior"),
        ("fdr", {}, {"files": FILE, "earlier": [("fdr", None)]}, "cannot build on"),
        ("fdr", {"alpha": 2}, {"files": FILE}, "alpha: Input should be less than or equal to 1"),
        ("fdr", {"alfa": 0.1}, {"files": FILE}, "no option 'alfa'. Did you mean 'alpha'"),
        ("intervals", {}, {"files": FILE}, "intervals needs a prior"),
        ("intervals", {}, {"files": FILE, "prior": ModelPrior(mu=0.1)}, "cannot use this prior"),
        ("interval", {}, {}, "Did you mean 'intervals'"),
    ],
)
def test_a_job_that_does_not_fit_its_kind_is_refused(name, options, inputs, message):
    with pytest.raises(InputError, match=message):
        get_kind(name).job(options, **inputs)


def test_the_library_and_its_kinds_load_no_server_compiler_or_plotting():
    program = (
        "import sys, posterity, posterity.kinds as kinds;"
        "[getattr(posterity, name) for name in posterity.__all__];"
        "[kinds.get_kind(name) for name in kinds.kind_names()];"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"flask", "sqlalchemy", "celery", "numba", "matplotlib"} & set(loaded)


def test_kernels_and_figures_work_with_nowhere_to_keep_a_cache(tmp_path):
    package = tmp_path / "posterity"
    shutil.copytree(posterity.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root, whom permissions do not.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    program = (
        "from posterity.drawing import new_figure, render;"
        "from posterity.methods.doublethink import kernels;"
        "print(kernels.walk.py_func.__code__.co_filename);"
        "print(render(lambda _: new_figure()[0], None, 'pdf')[:4])"
    )
    nowhere = {"PYTHONPATH": str(tmp_path), "HOME": str(package / "__pycache__")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=nowhere, text=True)
    assert printed.startswith(str(package))
    assert "%PDF" in printed


def test_one_text_is_one_group():
    assert get_kind("groups").parse({"group": "dose,age"}).group == (("dose", "age"),)


def test_a_number_with_a_comma_is_not_guessed_at():
    with pytest.raises(InputError, match=r"n_rep: .* with no comma"):
        get_kind("intervals").parse({"p": "0.01", "n_rep": "2,500"})


def test_an_option_names_columns_only_if_it_says_so():
    class Model(Parameters):
        n: int = Field(default=1, title="Sample size")
        """Used if the file has no column for it."""
        hold_out: Annotated[str | None, NAMES_COLUMNS] = None
        force: Annotated[ColumnNames, RARE] = ()

    found = [(it.label, it.names_columns, it.rare) for it in options_of(Model).values()]
    assert found == [
        ("Sample size", False, False),
        ("Hold out", True, False),
        ("Force", True, True),
    ]
