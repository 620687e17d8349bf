"""Every command and example in the README and the tutorials works, and prints what is shown."""

import re
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from posterity.kinds import get_kind, kind_names
from tests.manual.following import ROOT, first_missing, follow
from tests.support.processes import Server
from tests.support.pubmed import Pubmed, serving, trials
from tests.support.stacks import new_settings

TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    """Not the server of other tests, who would see what a tutorial shares with the lab."""
    with closing(Server(new_settings(tmp_path_factory.mktemp("manual")), workers=1)) as it:
        yield it


@pytest.fixture(scope="module", autouse=True)
def false_in_pubmed():
    """No page ever reaches the real PubMed. Gives the truth about the stand-in's journals."""
    papers, false = trials()
    with pytest.MonkeyPatch.context() as monkeypatch, serving(Pubmed(papers), monkeypatch):
        yield false


@pytest.fixture
def _new_reader(own_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POSTERITY_URL", own_server.url)
    monkeypatch.setenv("POSTERITY_TOKEN", own_server.new_token())


@pytest.mark.usefixtures("_new_reader")
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda it: it.stem)
def test_a_tutorial_can_be_followed_in_an_empty_folder(page):
    follow(page)


@pytest.mark.parametrize(
    "name",
    ["doublethink", "discoveries", "effects", "cohorts", "follow-up", "interactions", "calibrate"],
)
def test_a_worked_case_prints_what_its_page_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "docs" / f"{name}.md", before="\n## Options")


@pytest.mark.parametrize("name", ["swfdr", "abstracts", "posterior", "threshold"])
def test_a_page_on_literatures_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "docs" / f"{name}.md", before="\n## Options")


def test_the_abstracts_tutorial_tells_the_truth_about_its_journals(false_in_pubmed):
    first, second = false_in_pubmed.values()
    page = (ROOT / "docs/tutorials/abstracts.md").read_text()
    assert (
        f"A, {first:.0%} of significant results are false. In its journal B, {second:.0%}" in page
    )


@pytest.mark.parametrize("name", ["intervals", "learn-prior", "priors"])
def test_a_page_on_priors_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "docs" / f"{name}.md", before="\n## Technical notes")


@pytest.mark.parametrize("name", ["fdr", "loci", "plan", "score"])
def test_a_page_on_scans_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "docs" / f"{name}.md", before="\n## Technical notes")


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda it: it.stem)
def test_the_question_to_pick_in_a_browser_is_on_the_form(page):
    question = re.search(r"pick \*(.*?)\*", " ".join(page.read_text().split()))[1]
    assert question in [get_kind(name).question for name in kind_names()]


@pytest.mark.usefixtures("_new_reader")
def test_the_readme_can_be_followed_by_one_who_has_the_files_that_it_names():
    random = np.random.default_rng(1)
    scan = {"#CHROM": 1, "POS": range(1, 301), "ID": [f"rs{row}" for row in range(300)]}
    scan |= {"TEST": "ADD", "OBS_CT": 900, "P": random.random(300)}
    pd.DataFrame(scan).to_csv("scan.glm.linear.gz", sep="\t", index=False)
    cohort = pd.DataFrame(random.normal(size=(400, 3)), columns=["age", "bmi", "sleep"])
    cohort["died"] = (random.logistic(size=400) < cohort.bmi).astype(int)
    cohort.to_csv("cohort.csv", index=False)

    follow(ROOT / "README.md")


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("tests 200\npi0 is … of them", None),
        ("tests 20", "tests 20"),
        ("pi0 is 0.9\ntests 200", "tests 200"),
    ],
)
def test_quoted_output_must_be_whole_words_in_their_order(shown, missing):
    assert first_missing(shown, "tests     200\nrows 3\npi0 is 0.9\nof them") == missing
