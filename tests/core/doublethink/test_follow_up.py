"""Times, strata and person-time as users bring them."""

import numpy as np
import pandas as pd
import pytest

from posterity import InputError
from posterity.methods.doublethink import doublethink
from posterity.methods.doublethink.calibration import calibrate
from posterity.methods.doublethink.model.estimates import estimate
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.preparation import parse_call, prepare
from tests.core.doublethink.followed import matched, rates, survival

QUICK = {"recipe": "paper", "large_odds": False}


def prepared(table, **options):
    return prepare(*parse_call(Options, table, {"outcome": "y", **options}))


def pips(table, **options):
    return doublethink(table, "y", **QUICK, **options).variables.set_index("variable")["pip"]


@pytest.fixture(scope="module")
def cohort():
    return survival(grid=0.5).drop(columns="centre")


def test_dates_give_the_days_between_them(cohort, tmp_path):
    began = pd.Timestamp("2010-01-13") + pd.to_timedelta(np.arange(len(cohort)) * 7 % 900, "D")
    ended = began + pd.to_timedelta(cohort["end"].to_numpy() * 100, "D")
    dated = cohort.assign(began=began.strftime("%m/%d/%Y"), end=ended.strftime("%d %b %Y"))
    expected = pips(cohort, time="end")
    pd.testing.assert_series_equal(pips(dated, time="end", entry="began"), expected)
    spans = cohort.assign(end=pd.to_timedelta(cohort["end"], "D"))
    pd.testing.assert_series_equal(pips(spans, time="end"), expected)
    with pytest.raises(InputError, match="time and entry must both"):
        prepared(dated, time="end")


def test_splitting_follow_up_into_episodes_changes_nothing(cohort):
    is_long = cohort["end"] > 3
    first = cohort.assign(start=0.0, end=cohort["end"].clip(upper=3), y=cohort["y"] * ~is_long)
    episodes = pd.concat([first, cohort[is_long].assign(start=3.0)])
    split = pips(episodes, time="end", entry="start")
    np.testing.assert_allclose(split, pips(cohort, time="end"), atol=1e-7)


def test_one_of_several_codes_is_the_case(cohort):
    codes = np.where(cohort["y"], np.where(cohort.index % 2, "stroke", "infarct"), "alive")
    coded = cohort.assign(y=np.where((codes == "alive") & (cohort.index % 5 == 0), "lost", codes))
    with pytest.raises(InputError, match=r"as in --case stroke, .* give --case lost,stroke"):
        prepared(coded, time="end")
    assert prepared(coded, time="end", case="Stroke").info.n_cases == sum(codes == "stroke")
    both = pips(coded, time="end", case="stroke, infarct")
    pd.testing.assert_series_equal(both, pips(cohort, time="end"))


def test_everyone_may_have_the_event(cohort):
    table = cohort.assign(y=1, b=cohort["b"].where(cohort.index % 7 > 0))
    assert "b" in prepared(table, time="end").info.variables


def test_rows_that_say_nothing_are_left_out_with_a_reason():
    table = survival(late=True)
    table.loc[0, "end"], table.loc[1, "centre"] = np.nan, None
    table.loc[2, "start"] = table.loc[2, "end"]
    left_out = prepared(table, time="end", entry="start", strata=["centre"]).info.rows_left_out
    assert [row.reason for row in left_out] == ["no end", "no time at risk", "no centre"]
    pairs = matched([2] * 30, [1] * 28 + [0, 2])
    info = prepared(pairs, strata=["set"]).info
    assert (info.n_rows, info.n_for_prior, info.design.n_strata) == (56, 28, 28)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(end=t["end"].where(t["y"] == 1)), {}, "when follow-up ended"),
        (lambda t: t.assign(y=t["y"].where(t["y"] == 1)), {}, "If empty means no event"),
        (lambda t: t.assign(end=t["end"].mask(t.index == 4, -9)), {}, "negative time"),
        (lambda t: t.assign(end=t["end"].astype(str) + " y"), {}, "not a number"),
        (lambda t: t, {"entry": "a"}, "on one clock"),
        (lambda t: t.rename(columns={"y": "CNSR"}), {"outcome": "cnsr"}, "Give the case"),
        (lambda t: t.assign(months=t["end"] * 12), {}, "with the times of the events"),
        (lambda t: t.assign(relapse=np.minimum(t["end"], t["a"] / 8)), {}, "equal to the time"),
        (lambda t: t, {"strata": ["c"]}, "has both a case and a row to compare"),
        (lambda t: t, {"exposure": "a"}, "cannot go with a time"),
        (lambda t: t, {"family": "gaussian"}, "the family is cox"),
        (lambda t: t, {"time": None, "family": "cox"}, "needs the time"),
        (lambda t: t, {"force": ["end"]}, "cannot also have another part"),
    ],
)
def test_what_would_mislead_is_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        prepared(change(survival()), **{"time": "end", **options})


def test_what_was_matched_on_is_not_tested():
    table = matched([3] * 40, [1] * 40)
    table = table.assign(sex=table["set"] % 2, born=1930.5 + table["set"] * 0.7)
    info = prepared(table, strata=["set"], force=["born"]).info
    assert ("sex", "dropped", "the same throughout each stratum", None) in info.changes
    assert "implied by the strata" in next(s.detail for s in info.steps if s.column == "born")


def test_pairs_give_the_ratio_of_the_discordant_ones():
    """Forcing the pairs in a logistic regression would square it."""
    exposed = [(1, 0)] * 48 + [(0, 1)] * 12 + [(1, 1), (0, 0)] * 20
    table = pd.DataFrame({"pair": np.arange(200) // 2, "y": [1, 0] * 100, "x": np.ravel(exposed)})
    effects = doublethink(table, "y", strata=["pair"]).effects.dropna(subset="lower")
    reach = np.exp(1.959964 * np.sqrt(1 / 48 + 1 / 12))
    found = effects[["estimate", "lower", "upper"]].to_numpy()
    np.testing.assert_allclose(found, [[4, 4 / reach, 4 * reach]], rtol=1e-4)


def test_a_column_that_separates_the_pairs_gets_the_supremum():
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"pair": np.arange(36) // 2, "y": [1, 0] * 18})
    table["x"] = np.repeat(100 * rng.normal(size=18), 2) + table["y"] * rng.uniform(0.1, 1, 36)
    found = doublethink(table, "y", strata=["pair"], **QUICK).variables["log10_odds"][0]
    assert found == pytest.approx(
        np.log10(0.1 / np.sqrt(19)) + 18 / 19 * 18 * np.log10(2), abs=1e-5
    )


@pytest.mark.parametrize("seed", [3, 14])
def test_columns_that_separate_sets_of_two_cases_are_discovered(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 120))
    table = pd.DataFrame({"a": a, "b": b, "c": rng.random(120) < 0.4, "set": np.arange(120) // 6})
    risk = table["c"] + a + b + 0.03 * rng.logistic(size=120)
    table["y"] = risk.groupby(table["set"]).rank() > 4
    found = doublethink(table, "y", strata=["set"], **QUICK).discoveries
    assert sorted(found["discovery"]) == ["a", "b", "c"]


def late_recruits(n=3000):
    """A drug with no effect comes into use in the later years of recruitment."""
    rng = np.random.default_rng(0)
    year, life = rng.uniform(0, 10, n), rng.exponential(15, n)
    table = pd.DataFrame({"drug": (rng.logistic(size=n) < 0.4 * year - 2) * 1})
    return table.assign(y=(life < 11 - year) * 1, followed=np.minimum(life, 11 - year), a=life % 1)


@pytest.mark.parametrize("name", ["futime", "Follow-up (years)", "time", "OS_MONTHS", "dtime"])
def test_unequal_follow_up_is_not_run_as_yes_or_no_unasked(name):
    table = late_recruits().drop(columns="a").rename(columns={"followed": name})
    with pytest.raises(InputError, match="give the family binomial"):
        prepared(table, exclude=[name])
    assert prepared(table, exclude=[name], family="binomial").info.family == "binomial"
    assert "short follow-up" in prepared(table, exclude=[name], recipe="paper").info.warnings[0]


def entrants(is_equally_followed):
    rng = np.random.default_rng(0)
    year, life = rng.uniform(0, 10, 600), rng.exponential(15, 600)
    return year, pd.DataFrame(
        {"a": life % 1, "y": life < (6 if is_equally_followed else 11 - year)}
    )


def as_dates(years):
    return (pd.Timestamp("2001-01-01") + pd.to_timedelta(365 * years, "D")).strftime("%d %b %Y")


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("entry", np.round),
        ("Date of attending assessment centre", as_dates),
        ("RecruitmentDate", as_dates),
        ("sample.yr", lambda years: 1995 + years // 1),
        ("year", lambda years: 1995 + years // 1),
    ],
)
def test_a_day_of_entry_alone_may_show_unequal_follow_up(name, spell):
    years, table = entrants(is_equally_followed=False)
    with pytest.raises(InputError, match="of the earliest to enter had the event"):
        prepared(table.assign(**{name: spell(years)}), exclude=[name])
    years, table = entrants(is_equally_followed=True)
    assert prepared(table.assign(**{name: spell(years)})).info.family == "binomial"


def test_what_protects_is_not_taken_for_a_day_of_entry():
    years, table = entrants(is_equally_followed=False)
    others = {"birth_date": as_dates(years), "year_of_birth": 1940 + years // 1, "index": years}
    others |= {"baseline_fev": years, "entry_score": years, "year_first_smoked": 1960 + years}
    assert prepared(table.assign(**others), exclude=list(others)).info.family == "binomial"


def test_with_its_time_the_drug_is_cleared():
    table = late_recruits().drop(columns="a")
    assert pips(table, exclude=["followed"], family="binomial")["drug"] > 0.99
    assert pips(table, time="followed")["drug"] < 0.05
    assert pips(table, exposure="followed")["drug"] < 0.05


def test_other_times_are_not_taken_for_follow_up():
    rng = np.random.default_rng(1)
    life = rng.exponential(100, 2000)
    table = pd.DataFrame({"y": (life < 30) * 1, "survival_days": life, "a": rng.normal(size=2000)})
    year = 2000 + rng.binomial(2, np.where(life < 30, 0.45, 0.52))
    table = table.assign(year=year, time=rng.random(2000) * 24)
    assert prepared(table, exclude=["survival_days", "year"]).info.family == "binomial"


def test_new_events_keep_the_baseline_and_take_the_effect():
    table = survival(n=4000, late=True)
    real = prepared(table, time="end", entry="start", strata=["centre"]).design
    rng, is_exposed = np.random.default_rng(0), np.arange(4000) % 2
    events, times = FAMILIES["cox"].draw(real, 0.7 * is_exposed, np.empty(0), rng)
    spans = times[1] - times[0]
    assert (spans > 0).all()
    assert events.sum() == pytest.approx(table["y"].sum(), rel=0.06)
    exposed, others = (
        events[side].sum() / spans[side].sum() for side in (is_exposed > 0, is_exposed == 0)
    )
    assert np.log(exposed / others) == pytest.approx(0.7, abs=0.12)


def test_new_cases_follow_the_conditional_likelihood():
    table = matched([3] * 4000, [2] * 4000).sort_values("set")
    real, odds = prepared(table, strata=["set"]).design, np.array([1.0, 2.0, 6.0])
    rng = np.random.default_rng(0)
    cases, _ = FAMILIES["conditional"].draw(real, np.tile(np.log(odds), 4000), np.empty(0), rng)
    assert (cases.reshape(-1, 3).sum(axis=1) == 2).all()
    np.testing.assert_allclose(cases.reshape(-1, 3).mean(axis=0), [0.4, 0.7, 0.9], atol=0.025)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (survival(late=True), {"time": "end", "entry": "start", "strata": ["centre"]}),
        (matched([4] * 60, [1, 2] * 30), {"strata": ["set"]}),
        (rates(), {"exposure": "years"}),
    ],
)
def test_calibrate_finds_a_strong_effect_and_nothing_else(table, options):
    found = calibrate(table, "y", real=["c"], z=10, repeats=10, recipe="paper", **options)
    assert (found.rate("power").estimate, found.rate("fwer").estimate) == (1, 0)


def test_pairs_that_span_clusters_get_the_real_error():
    """Hospitals differ by chance, and each case's control is from any of them."""
    rng, found = np.random.default_rng(0), []
    table = pd.DataFrame({"pair": np.arange(1200) // 2, "y": [1, 0] * 600})
    design = prepared(table.assign(x=rng.normal(size=1200)), strata=["pair"]).design
    for _ in range(200):
        hospitals = rng.integers(40, size=(600, 2))
        risks = rng.normal(size=40)[hospitals]
        is_swapped = risks[:, 0] - risks[:, 1] < rng.logistic(size=600)
        hospitals = np.where(is_swapped[:, None], hospitals[:, ::-1], hospitals).ravel()
        beds = estimate(design, np.arange(1200), rng.normal(size=(1, 40))[:, hospitals], hospitals)
        found.append((beds.coefficients[0], beds.covariance[0, 0] * beds.widening[0] ** 2))
    slopes, variances = np.transpose(found)
    assert 0.85 < variances.mean() / slopes.var() < 2
