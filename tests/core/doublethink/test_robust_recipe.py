"""The robust recipe's probabilities and effects, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from benchmarks.false_lists import TABLES
from posterity import InputError, doublethink
from posterity.kinds.doublethink import KIND
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare import limits, preparation
from posterity.stages import run_here
from posterity.tables import Source
from tests.core.doublethink.cases import small_cohort


def hard_table(name, n=5000):
    table, _, options = TABLES[name](np.random.default_rng(1), n)
    return table, options


def variables_of(table, **options):
    return doublethink(table, "y", **options).variables.set_index("variable")


def design_of(table):
    prepared = preparation.prepare({"data": table}, Options(outcome="y"))
    design, info = prepared.design, prepared.info
    columns = matrix_of(design, 1 + np.arange(len(info.variables)), slice(design.n_rows))
    return pd.DataFrame(columns.T, columns=info.variables)


@pytest.mark.parametrize(
    ("name", "harmless", "real", "effect"),
    [
        ("curved_confounder", "drug", "bmi", 0.036),
        ("gaps_in_a_confounder", "waist", "weight", 0.8),
        ("gaps_in_a_flag", "coffee", "smokes", 1.2),
        ("wide_gaps_in_a_confounder", "marker", "severity", 0.7),
        ("gaps_that_follow_the_outcome", "married", None, None),
        ("coded_categories", "rainfall", "region:3", 0.6),
        ("logarithmic_confounder", "albumin", None, None),
        ("forced_curve", "glasses", None, None),
    ],
)
def test_the_harmless_column_that_misleads_the_paper_has_a_low_probability(
    name, harmless, real, effect
):
    table, options = hard_table(name, 12_000 if name == "forced_curve" else 5000)
    robust, paper = (variables_of(table, recipe=r, **options) for r in ("robust", "paper"))
    assert robust["pip"][harmless] < 0.1 < 0.9 < paper["pip"][harmless]
    if real:
        assert abs(robust["effect"][real] - effect) < 2.5 * robust["effect_sd"][real]


def test_counts_have_the_quasi_poissons_dispersion_and_standard_error():
    table, options = hard_table("overdispersed_counts")
    result = doublethink(table, "y", **options)
    fit = sm.GLM(table["y"], sm.add_constant(table["signal"]), sm.families.Poisson()).fit(
        scale="X2"
    )
    signal = result.variables.set_index("variable").loc["signal"]
    assert result.dispersion == pytest.approx(fit.scale, rel=1e-4)
    assert signal["effect_sd"] == pytest.approx(fit.bse["signal"], rel=0.01)
    sampled = variables_of(table, method="mcmc", **options).loc["signal"]
    assert sampled["log10_odds"] == pytest.approx(signal["log10_odds"], abs=0.15)
    assert sampled["effect_sd"] == pytest.approx(signal["effect_sd"], rel=0.02)


def test_a_gap_gets_its_least_squares_prediction_whatever_the_outcome():
    table, _ = hard_table("gaps_in_a_confounder")
    known = table.dropna()
    expected = np.polyval(np.polyfit(known["waist"], known["weight"], 1), table["waist"])
    filled = design_of(table)
    assert (
        np.corrcoef(filled["weight"], table["weight"].fillna(pd.Series(expected)))[0, 1] > 0.99999
    )
    assert filled["weight:(missing)"].tolist() == table["weight"].isna().tolist()
    pd.testing.assert_frame_equal(design_of(table.assign(y=table["y"].to_numpy()[::-1])), filled)


@pytest.mark.parametrize("share", [0.005, 0.2])
@pytest.mark.parametrize("words", [False, True])
def test_an_unknown_answer_is_predicted_and_not_taken_for_no(share, words):
    rng = np.random.default_rng(0)
    smokes, is_gap = rng.random(4000) < 0.5, rng.random(4000) < share
    answers = pd.Series(np.where(smokes, "yes", "no") if words else smokes * 1.0).mask(is_gap)
    table = pd.DataFrame({"smokes": answers, "cotinine": smokes + rng.normal(0, 0.1, 4000)})
    filled = design_of(table.assign(y=rng.normal(size=4000))).iloc[:, 0]
    assert ((filled > filled.mean()) == smokes)[is_gap].all()


def test_gaps_that_another_column_explains_do_not_compete_with_it():
    rng = np.random.default_rng(0)
    is_male = rng.random(2000) < 0.5
    table = pd.DataFrame(
        {"male": is_male, "menopause": np.where(is_male, np.nan, rng.normal(51, 4, 2000))}
    )
    result = doublethink(table.assign(y=0.4 * is_male + rng.normal(size=2000)), "y")
    assert result.discoveries["discovery"].tolist() == ["male"]
    assert "gap" not in set(result.variables["term"])


def test_the_indicator_of_gaps_is_never_a_discovery_nor_part_of_its_columns_group():
    result = doublethink(hard_table("gaps_that_follow_the_outcome")[0], "y")
    gap = result.variables.set_index("variable").loc["married:(missing)"]
    assert (gap["pip"], gap["confirmation"]) == (1, "marks gaps, so is never a discovery")
    assert result.discoveries["discovery"].tolist() == ["signal"]
    assert result.test_groups("married")["members"][0] == ["married"]


def test_the_order_of_rows_and_columns_changes_nothing():
    table, _ = hard_table("gaps_in_a_flag", 1500)
    table.loc[::7, "coffee"] = np.nan
    shuffled = table.sample(frac=1, random_state=0).iloc[:, ::-1].reset_index(drop=True)
    pips, again = (variables_of(each)["pip"].sort_index() for each in (table, shuffled))
    pd.testing.assert_series_equal(pips, again, rtol=1e-6)


def test_a_table_too_wide_for_curves_keeps_its_lines_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "MOST_VARIABLES", 9)
    result = doublethink(small_cohort(), "y")
    assert (len(result.variables), "curve" in set(result.variables["term"])) == (8, False)
    assert "too wide for curves" in result.warnings[0]


def test_forced_terms_and_those_only_adjusted_for_take_no_room_from_curves(monkeypatch):
    table = small_cohort().assign(year=np.random.default_rng(0).integers(1990, 2020, 600))
    roomy = doublethink(table, "y", force=["smoking"])
    monkeypatch.setattr(limits, "MOST_VARIABLES", len(roomy.variables))

    tight = doublethink(table, "y", force=["smoking"])

    assert "curve" in set(tight.variables["term"])
    assert tight.warnings == roomy.warnings


@pytest.mark.parametrize("recipe", ["robust", "paper"])
@pytest.mark.parametrize(
    "name", ["pid", "PatientID", "study_no", "Subject", "id_patient", "MRN", "record number"]
)
def test_an_id_is_never_tested(name, recipe):
    table = small_cohort().sort_values("y").assign(**{name: np.arange(600) * 7 + 3})
    result = doublethink(table, "y", recipe=recipe)
    assert name not in set(result.variables["column"])
    assert result.changes.iloc[0].tolist()[:3] == [name, "dropped", "an id"]


@pytest.mark.parametrize("name", ["lipid", "uric acid", "covid", "household", "steroid_days"])
def test_a_measurement_whose_name_ends_like_an_id_is_tested(name):
    values = np.random.default_rng(0).poisson(4, 600)
    assert name in variables_of(small_cohort().assign(**{name: values})).index


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("patient_id", np.arange(600) // 3, "200 values repeat.* give it as the cluster"),
        ("family", [f"F{row // 4}" for row in range(600)], "150 values repeat"),
        ("site_id", np.arange(600) % 4, "name it in the option factor"),
        ("nummer", np.arange(600), "look handed out"),
        ("who", np.arange(600) // 4, "look handed out"),
    ],
)
def test_a_repeated_or_unnamed_id_stops_the_run_and_each_way_out_works(name, values, message):
    table = small_cohort().drop(columns=["noise", "waist", "smoking"]).assign(**{name: values})
    with pytest.raises(InputError, match=message):
        doublethink(table, "y")
    way_out = {"factor": [name]} if name == "site_id" else {"cluster": name}
    assert "weight" in doublethink(table, "y", **way_out).discoveries["discovery"].tolist()
    assert not doublethink(table, "y", measured=[name]).variables.empty


def test_the_id_may_repeat_if_it_is_the_cluster_too():
    table = small_cohort().assign(person=np.arange(600) // 2)
    with pytest.raises(InputError, match="give it as the cluster too"):
        doublethink(table, "y", id="person")
    assert doublethink(table, "y", id="person", cluster="person").n_clusters == 300


def test_too_few_clusters_are_refused_however_many_rows_name_none():
    table = small_cohort()
    for smoking in (table["smoking"], table["smoking"].mask(np.arange(600) % 9 == 0)):
        with pytest.raises(InputError, match=r"only 3 values.*factor and force"):
            doublethink(table.assign(smoking=smoking), "y", cluster="smoking")


def wards(n_wards=80, size=25):
    rng = np.random.default_rng(3)
    ward = rng.permutation(n_wards).repeat(size)
    y = rng.normal(size=n_wards)[ward] + rng.normal(size=len(ward))
    return pd.DataFrame({"y": y, "ward": ward, "beds": rng.normal(size=n_wards)[ward]})


def test_names_that_group_the_outcome_are_taken_as_clusters():
    table = wards().assign(ward=lambda it: "ward " + it["ward"].astype(str))
    result = doublethink(table, "y")
    assert (result.cluster, result.n_clusters, len(result.discoveries)) == ("ward", 80, 0)


def test_numbers_that_group_the_outcome_stop_the_run():
    table = wards().assign(ward=lambda it: it["ward"] ** 2).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="its numbers seem to be labels"):
        doublethink(table, "y")


def test_rounded_measurements_that_agree_by_chance_make_no_clusters_but_copies_do():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"height": rng.normal(170, 9, 2000), "weight": rng.normal(80, 12, 2000)})
    table = table.round().assign(bmi=lambda it: 1e4 * it["weight"] / it["height"] ** 2)
    table["y"] = rng.logistic(size=2000) < 0.1 * table["bmi"] - 5
    assert doublethink(table, "y").cluster is None
    table["height"] += rng.random(2000)
    assert doublethink(pd.concat([table, table[:300]]), "y").n_clusters == 2000


def test_days_survived_are_a_leak_and_no_labels():
    table = small_cohort(3000)
    table["days"] = np.where(table["y"], np.random.default_rng(0).integers(1, 400, 3000), 400)
    with pytest.raises(InputError, match=r"'days' .* gives away the outcome"):
        doublethink(table, "y")


@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_no_variable_is_named_for_a_value_that_under_five_rows_hold(recipe):
    drug = ["lithium"] * 4 + ["insulin"] * 5 + ["none"] * 291 + ["statin"] * 300
    names = variables_of(small_cohort().assign(drug=drug), recipe=recipe).index
    assert ("drug:lithium" in names, "drug:insulin" in names) == (False, True)


def test_an_outcome_that_one_row_dominates_is_pointed_out():
    table = wards().drop(columns="ward")
    table.loc[0, "y"] = 1e4
    assert "One row holds 100% of the variation in 'y'" in " ".join(
        doublethink(table, "y").warnings
    )


def test_rotterdams_pid_is_dropped(public_data):
    table = public_data / "survival" / "rotterdam.csv.gz"
    result = doublethink(table, "death", time="dtime", exclude="rtime,recur", large_odds=False)
    assert result.changed("dropped") == "pid (an id)"
    assert {"nodes", "age"} <= set(result.discoveries["discovery"])


def test_what_was_dropped_filled_or_recoded_is_told_without_quoting_the_data(tmp_path):
    table, row = small_cohort(1000), np.arange(1000)
    table = table.assign(
        smoking=table["smoking"].mask(row < 2, "hookah"),
        waist=table["waist"].mask(row % 5 == 0, 999),
        notes=[f"note {i}" for i in row],
        cause=np.where(table["y"], row % 7, np.nan),
    )
    table.to_csv(tmp_path / "cohort.csv", index=False)
    options = {"outcome": "y", "missing": ["waist=999"]}
    job = KIND.job(options, files={"data": Source.at(tmp_path / "cohort.csv")})
    result = run_here(KIND.stages(job))

    assert set(map(tuple, result.tables["changes"].fillna(0).to_numpy())) == {
        ("notes", "dropped", "an id or free text", 0),
        ("cause", "dropped", "gaps that give away the outcome", 0),
        ("waist", "recoded", "codes for missing", 0),
        ("waist", "filled", "from other columns", 200),
        ("smoking", "recoded", "rare levels pooled", 2),
    }
    paragraph = KIND.method(job.parameters, result.head()["summary"]).text
    for words in (
        "dropped: notes",
        "filled: waist",
        f"{table['y'].sum()} events",
        "Posterity's own",
    ):
        assert words in paragraph
    shared = [t.to_csv() for name, t in result.tables.items() if name not in KIND.quoting_tables]
    assert "changes" not in KIND.quoting_tables
    assert "hookah" not in "".join([*shared, paragraph, str(result.head())])
