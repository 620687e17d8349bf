"""The kind: a file in, a result out."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.swfdr_recovery import literature
from posterity.drawing import render
from posterity.errors import InputError
from posterity.kinds.swfdr import KIND
from posterity.saved.result import SavedResult
from posterity.tables import Source


def submit(path, **options):
    job = KIND.job({"resamples": 100} | options, files={"data": Source.at(path)})
    KIND.check(job)
    return job


def run(path, **options):
    return KIND.compute(submit(path, **options))


@pytest.fixture
def file_of(tmp_path):
    def write(text):
        (tmp_path / "upload").write_text(text, "utf-8")
        return tmp_path / "upload"

    return write


@pytest.fixture(scope="module")
def listed():
    reports = literature(np.random.default_rng(1), 0.3, 300)
    table = pd.DataFrame({"pmid": reports.papers + 1, "p": np.exp(reports.log_p).round(12)})
    field = np.select([table.pmid < 5, table.pmid % 2 == 0], ["rare", "$even"], "odd")
    return table.assign(censored=(reports.relation < 0).astype(int), field=field)


def test_the_five_journals(public_data):
    path = public_data / "pvalues/jager_leek_journals_pVals.csv.gz"
    result = run(path)
    # The interval is the profile likelihood's, as resampling alone would give a narrower one here.
    assert result.headline.startswith("Between 12.4% and 21.8% of significant results (95% int")
    assert round(result.summary["swfdr"], 3) == 0.175
    assert "reports lie between 0.005 and 0.015" in result.warnings[1]
    assert (result.summary["n_used"], len(result.tables["reports"])) == (12_000, 15_653)
    assert result.summary["interval_method"] == "papers resampled"

    published = run(path, likelihood="published", by="journal")
    assert round(published.summary["swfdr"], 3) == 0.131
    assert published.tables["groups"]["n_used"].tolist() == [902, 1320, 3778, 2824, 3338]
    assert published.tables["groups"]["swfdr"][1] == pytest.approx(0.092586, abs=1e-3)

    normal = run(path, model="normal", window="0.1,0.9")
    assert normal.summary["swfdr"] == pytest.approx(0.324045, abs=1e-4)
    assert render(KIND.figures["fit"], normal, "png")
    for each in (result, normal):
        assert each.warnings[0].startswith("The two models count different things as false.")


def test_a_model_that_does_not_fit_is_said_not_to(listed, file_of):
    hacked = 0.05 * np.random.default_rng(1).beta(5, 1, 1000)
    result = run(file_of(pd.DataFrame({"p": hacked}).to_csv(index=False)))
    crowded = np.count_nonzero((hacked > 0.035) & (hacked < 0.045))
    assert f"not fit well: {crowded} reports lie between 0.035 and 0.045" in result.warnings[1]
    assert "not fit" not in "".join(run(file_of(listed.to_csv(index=False))).warnings)


def test_each_way_to_mark_a_bound_gives_the_same_estimate(listed, file_of):
    expected = run(file_of(listed.to_csv(index=False))).summary
    signs = listed.censored.map({0: "=", 1: "<"})
    plain = listed.drop(columns="censored")
    for text in (
        plain.assign(operator=signs).to_csv(index=False),
        plain.assign(p=signs.replace("=", "") + plain.p.astype(str)).to_csv(index=False),
        plain.assign(p="P " + signs + " " + plain.p.astype(str)).to_csv(index=False),
        listed.assign(censored=listed.censored == 1).to_csv(sep=";", decimal=",", index=False),
        listed.assign(p=np.log10(listed.p)).rename(columns={"p": "log10_p"}).to_csv(index=False),
        pd.DataFrame(
            {"abstract": ("(P " + signs + plain.p.astype(str) + ") ").groupby(plain.pmid).sum()}
        ).to_csv(),
    ):
        summary = run(file_of(text)).summary
        for name in ("swfdr", "swfdr_lower", "n_used", "n_papers"):
            assert summary[name] == pytest.approx(expected[name], abs=1e-4)


def test_every_row_of_a_table_is_accounted_for(file_of):
    cells = ["0.03", "<.001", ">0.05", "NS", "NA", "0", "0.000", "<0", "1e-400", "0.047", "0.01**"]
    reports = run(file_of("\n".join(["p", *cells]))).tables["reports"]
    assert reports["snippet"].tolist() == cells
    assert reports["id"].tolist() == [str(row) for row in range(1, 12)]
    numbered = reports.dropna(subset="log10_p")
    assert "".join(numbered["relation"]) == "=<><<==="
    logarithms = [*np.log10([0.03, 0.001, 0.05, 0.005, 0.0005]), -400, np.log10(0.047), -2]
    assert numbered["log10_p"].tolist() == pytest.approx(logarithms)
    assert reports["left_out"].dropna().to_dict() == {
        2: "only a lower bound",
        3: "not significant, with no number",
        4: "no P-value",
        7: "no P-value is below 0",
        9: "from 0.045 up, where rounding to 0.05 hides reports",
    }


def test_groups_and_figures_from_a_stored_result(listed, file_of, tmp_path):
    run(file_of(listed.to_csv(index=False)), by="Field").save(tmp_path / "result")
    result = SavedResult(tmp_path / "result").open()
    groups = result.tables["groups"].set_index("group")
    alone = run(file_of(listed[listed.field == "odd"].to_csv(index=False))).summary
    assert groups.loc["odd", "swfdr"] == pytest.approx(alone["swfdr"])
    assert np.isnan(groups.loc["rare", "swfdr"])
    assert "a fit needs at least 50" in groups.loc["rare", "no_estimate"]
    bins, n_used = result.tables["histogram"], result.summary["n_used"]
    assert (bins["count"] + bins["from_bounds"]).sum() == pytest.approx(n_used)
    assert bins["expected"].sum() == pytest.approx(n_used)
    for draw in KIND.figures.values():
        assert b"<svg" in render(draw, result, "svg")


@pytest.mark.parametrize("model", ["beta-uniform", "normal"])
@pytest.mark.parametrize(("abstract", "count"), [("It held (P = .02; P < 1e-3).", 2), ("No.", 0)])
def test_too_few_reports_leave_the_audit_and_the_reason(model, abstract, count, file_of, tmp_path):
    result = run(file_of(f"PMID- 7\nAB  - {abstract}\n"), by="year", model=model)
    assert result.summary["swfdr"] is None
    assert "a fit needs at least 50" in result.summary["no_estimate"]
    assert result.warnings == [result.summary["no_estimate"]]
    assert result.tables["reports"]["id"].tolist() == ["7"] * count
    assert [render(draw, result, "svg") for draw in KIND.figures.values()] == [None, None]
    result.save(tmp_path / "result")
    assert json.dumps(result.head(), allow_nan=False)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("p\n0.01\n7.3\n", {}, "line 3 of upload holds '7.3', which is not a P-value"),
        ("p,censored\n0.01,maybe\n", {}, "holds 'maybe', which is not 0 or 1"),
        ("pmid,text\n1,A\n", {}, "Abstracts go in a column called 'abstract'"),
        ("a,b\n1,2\n", {"column": "effect=a"}, "A column cannot be 'effect'"),
        ("p\n0.01\n", {"by": "year"}, "has no column 'year'"),
        ("PMID- 1\nAB  - A\n", {"by": "author"}, "can be split by journal or year"),
        ("PMID- 1\nTI  - A\n", {}, "has no abstracts. In PubMed, choose Save"),
        ("PMID,Title,Journal/Book,NIHMS ID\n1,A,B,\n", {}, "PubMed's CSV, which has no abstracts"),
        ("SOURCE,EXTERNAL_ID,PMCID,TITLE\nMED,1,,A\n", {}, "resultType=core"),
        ("p\n0.01\n", {"window": "0.1,0.9"}, "window is for the model 'normal'"),
        ("p\n0.01\n", {"model": "normal", "window": "0.9,0.1"}, "The window needs"),
        ("p\n0.01\n", {"model": "normal", "likelihood": "published"}, "likelihood is for"),
    ],
)
def test_what_is_refused_while_a_submitter_waits(text, options, message, file_of):
    with pytest.raises(InputError, match=message):
        submit(file_of(text), **options)
