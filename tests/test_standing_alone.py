"""A clone needs nothing beside it, and says where to get the public data that it lacks."""

import re
import subprocess
from pathlib import Path

import pytest

from benchmarks.cohort import make_cohort
from tests.support.public_data import SETTING, PublicData

ROOT = Path(__file__).parents[1]


def test_only_ci_names_a_folder_beside_the_checkout():
    command = ["git", "grep", "-IlE", r"""\.\./shared|/ ["']shared["']|shared/(data|tools)"""]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert found.stdout.split() == [".ci/run"], found.stderr


def test_a_public_file_is_found_through_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv(SETTING, str(tmp_path))
    file = tmp_path / "pvalues" / "hedenfalk.csv"
    file.parent.mkdir()
    file.touch()
    assert PublicData() / "pvalues" / file.name == PublicData() / "pvalues/hedenfalk.csv" == file


@pytest.mark.parametrize("folder", ["", "empty"])
def test_an_absent_file_is_named_with_its_source(folder, monkeypatch):
    monkeypatch.setenv(SETTING, folder)
    expected = re.escape(f"${SETTING}/pvalues/hedenfalk.csv") + ".*github.com/StoreyLab/qvalue"
    with pytest.raises(SystemExit, match=expected):
        PublicData() / "pvalues" / "hedenfalk.csv"


def test_a_file_with_no_listed_source_is_an_error():
    with pytest.raises(LookupError, match="Add the source of pvalues/other"):
        PublicData() / "pvalues" / "other.csv"


def test_the_synthetic_cohort_depends_only_on_its_seed():
    first, again, other = (make_cohort(2000, 0.1, 0.05, seed=seed)[0] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert first.pheno.mean() == pytest.approx(0.05, abs=0.015)
