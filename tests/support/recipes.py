"""What the recipes of the reference files share. A recipe computes nothing with Posterity."""

import json
import subprocess
from pathlib import Path

from numpy.testing import assert_allclose


def beside(recipe):
    """Return the contents of NAME.json, given the path of NAME_recipe.py."""
    return json.loads(Path(recipe.replace("_recipe.py", ".json")).read_text("utf-8"))


def confirm(name, computed, committed, *, rtol=0, atol=0):
    """Print the computed values, and stop unless the file has the same."""
    print(name, json.dumps(computed, default=lambda array: array.tolist()), flush=True)
    _compare(name, computed, committed, rtol, atol)


def _compare(name, computed, committed, rtol, atol):
    if isinstance(committed, dict):
        for key in committed:
            _compare(f"{name}/{key}", computed[key], committed[key], rtol, atol)
    elif committed is None:
        assert computed is None, name
    else:
        assert_allclose(computed, committed, rtol, atol, err_msg=name)


def in_r(program, numbers, *arguments):
    """Run R with the numbers in `x`. Each line that it prints is a name and then numbers."""
    opening = 'x <- scan("stdin", quiet = TRUE); say <- function(name, values) '
    opening += 'cat(name, sprintf("%.17g", as.double(values)), "\\n")'
    command = ["Rscript", "-e", opening, "-e", "; ".join(program.strip().splitlines()), *arguments]
    given = " ".join(f"{number:.17g}" for number in numbers)
    printed = subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=True)
    rows = (line.split() for line in printed.stdout.splitlines())
    return {name: [float(value) for value in values] for name, *values in rows}
