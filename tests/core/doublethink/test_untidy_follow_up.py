"""Times and effects in tables that would give a wrong number, or a small count, unnoticed."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from posterity import InputError, doublethink
from tests.core.doublethink.test_follow_up import late_recruits, prepared

N = 300
ROWS = np.arange(N)
BEGAN = pd.Timestamp("2010-01-13") + pd.to_timedelta(ROWS * 37 % 900, "D")


def days(counts):
    return pd.to_timedelta(np.asarray(counts), "D")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    x, flag = rng.normal(size=N).round(2), rng.integers(2, size=N)
    life, seen = rng.exponential(size=N) / np.exp(0.7 * (x + flag)), rng.uniform(0, 1.5, N)
    end = (1000 * np.minimum(life, seen)).round() + 1
    return pd.DataFrame({"x": x, "flag": flag, "end": end, "y": (life < seen) * 1})


def effects_of(table, **options):
    found = doublethink(table, "y", large_odds=False, **options)
    return found.effects.set_index(["column", "level"])


@pytest.mark.parametrize("days_between", [0, 1])
def test_a_persons_dated_periods_share_one_clock(table, days_between):
    whole = table.assign(person=ROWS, began=BEGAN, ended=BEGAN + days(table["end"]))
    is_long, change = table["end"] > 200, BEGAN + pd.Timedelta(days=200)
    first = whole.assign(ended=whole["ended"].mask(is_long, change), y=whole["y"] * ~is_long)
    later = whole.assign(began=change + pd.Timedelta(days=days_between))[is_long]
    periods = pd.concat([later, first]).drop(columns="end")
    times = prepared(periods, time="ended", entry="began", cluster="person").design.times
    assert times[0].clip(0).tolist() == [200] * len(later) + [0] * N
    assert times[1].tolist() == [*later["end"], *table["end"].clip(upper=200)]


def test_a_hospitals_patients_each_have_their_own_clock(table):
    dated = table.assign(hospital=ROWS % 12, began=BEGAN, end=BEGAN + days(table["end"]))
    times = prepared(dated, time="end", entry="began", cluster="hospital").design.times
    assert times.clip(0).tolist() == [[0] * N, table["end"].tolist()]


def test_durations_and_declared_dates_are_days(table, tmp_path):
    (types := tmp_path / "types.csv").write_text("column,type\nbegan,date\nend,date\n")
    dated = table.assign(began=BEGAN, end=BEGAN + days(table["end"]))
    for found in (
        prepared(table.assign(end=days(table["end"])), time="end"),
        prepared(dated, time="end", entry="began", types=types),
    ):
        design = found.info.design
        assert (design.person_time, design.time_unit) == (table["end"].sum(), "days")


def test_the_table_of_outcomes_gives_the_time_though_the_other_has_one(table):
    main = table[["x", "flag"]].assign(id=ROWS, end=ROWS % 24 + 1)
    outcomes = table[["y", "end"]].assign(id=ROWS)
    found = prepared(main, outcomes=outcomes, id="id", time="END")
    assert found.info.design.person_time == table["end"].sum()


ENDED = (BEGAN + days(ROWS)).strftime("%Y-%m-%d")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"began": 40_000 + ROWS, "end": 41_000 + 2 * ROWS}, "spreadsheet's numbers for days"),
        ({"end": ENDED.str.replace("-", "").astype(int)}, "dates such as 20240201"),
        ({"end": 2001 + ROWS % 15}, "calendar years"),
        ({"end": np.where(ROWS < 9, 9999, ROWS + 1)}, "9999 in 'end'"),
        ({"began": BEGAN, "end": ENDED.where(ROWS != 4, "9999-12-31")}, "more than a lifetime"),
        ({"began": BEGAN, "end": ENDED.where(ROWS != 4, "ongoing")}, "'ongoing', which is not a d"),
        ({"end": lambda t: t["end"].where((t["y"] == 0) | (ROWS < 50))}, "rows with the event"),
    ],
)
def test_what_is_no_length_of_time_is_refused(table, columns, message):
    with pytest.raises(InputError, match=message):
        prepared(table.assign(**columns), time="end", entry="began" if "began" in columns else None)


def test_long_times_may_be_vouched_for(table):
    found = prepared(table.assign(end=table["end"] + 40_000), time="end", measured=["end"])
    assert found.design.times[1].min() > 40_000


def test_an_event_that_is_alone_in_its_stratum_is_not_counted(table):
    info = prepared(table.assign(age=ROWS.clip(200)), time="end", strata=["age"]).info
    assert {row.reason for row in info.rows_left_out} == {"alone in its stratum"}
    assert (info.n_rows, info.n_for_prior) == (201, table["y"][:201].sum())


def test_strangers_who_are_censored_on_one_day_are_no_copies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(400, 700, 1000) / 10, "flag": rng.random(1000) < 0.5})
    life = rng.exponential(30, 1000)
    found = prepared(table.assign(y=(life < 10) * 1, end=life.clip(max=10)), time="end")
    assert found.info.cluster is None


@pytest.mark.parametrize("name", ["followup_bmi", "sbp_at_follow_up", "fup_sbp"])
def test_a_measurement_at_follow_up_is_not_its_length(table, name):
    measured = table.drop(columns="end").assign(**{name: 17 + ROWS % 29})
    assert prepared(measured).info.family == "binomial"


@pytest.mark.parametrize("name", ["time_days", "TIMEDTH", "permth_int", "t2death", "followup"])
def test_more_names_of_follow_up_are_noticed(name):
    with pytest.raises(InputError, match="give the family binomial"):
        prepared(late_recruits(600).rename(columns={"followed": name}))


def test_an_early_event_does_not_widen_a_rate_ratios_interval(table):
    found = effects_of(table, exposure="end").loc["x", "per 1"]
    columns = sm.add_constant(table[["x", "flag"]])
    fit = sm.GLM(table["y"], columns, sm.families.Poisson(), exposure=table["end"]).fit()
    assert np.log(found["upper"] / found["lower"]) == pytest.approx(3.92 * fit.bse["x"], rel=0.15)


def test_a_level_with_no_events_is_not_the_default_reference(table):
    site = np.array(["a", "a", "b", "c"])[ROWS % 4]
    table = table.assign(site=site, y=table["y"] * (site != "a"))
    found = effects_of(table, time="end", force=["site"]).loc["site"]
    assert found["reference"].tolist() == ["b"] * 3
    assert found["lower"].notna().to_dict() == {"b": False, "a": False, "c": True}


def test_a_level_that_the_strata_imply_does_not_hide_anothers_name(table):
    menopause = np.array(["male", "post", "pre"])[ROWS % 3]
    table = table.assign(sex=menopause == "male", menopause=menopause)
    options = {"strata": ["sex"], "force": ["menopause"], "reference": {"menopause": "pre"}}
    found = effects_of(table, time="end", **options).loc["menopause"]
    assert found.index.tolist() == ["male or pre", "post"]
    flag = pd.DataFrame({"post": menopause == "post"}, dtype=float)
    fit = sm.PHReg(table["end"], flag, table["y"], strata=table["sex"], ties="efron").fit()
    assert found.loc["post", "crude_estimate"] == pytest.approx(np.exp(fit.params[0]), rel=1e-5)


def test_crude_hazard_ratios_are_given_though_few_are_censored(table):
    table = table.assign(y=(ROWS > 6) * 1)
    found = effects_of(table, time="end", force=["flag"]).loc["flag"]
    fit = sm.PHReg(table["end"], table[["flag"]], table["y"], ties="efron").fit()
    assert found.loc["1", "crude_estimate"] == pytest.approx(np.exp(fit.params[0]), rel=1e-5)
    assert found["cases"].isna().all()


@pytest.mark.parametrize("n_others", [5, 40])
def test_no_subtraction_shows_the_one_event_among_the_gaps(table, n_others):
    gaps = [*table.index[table["y"] == 0][:n_others], table["y"].idxmax()]
    table = table.astype(float)
    table.loc[gaps, ["x", "flag"]] = np.nan
    found = effects_of(table.assign(other=ROWS % 2), time="end", force=["x", "flag"])
    shown = found["cases"].groupby("column").sum()
    assert len(shown) == 2
    assert not (table["y"].sum() - shown).between(1, 4).any()


def test_a_few_gaps_put_no_kink_in_a_curve():
    rng = np.random.default_rng(0)
    age = rng.integers(50, 71, 400).astype(float)
    table = pd.DataFrame({"age": age, "y": (age - 60) ** 2 / 20 + rng.normal(size=400)})
    table.loc[:2, "age"] = np.nan
    curve = doublethink(table.assign(z=rng.normal(size=400)), "y", force=["age"]).curves
    middle = curve[curve["value"].between(59, 61)]
    assert np.ptp(middle["estimate"]) < 0.2  # where the truth varies by 0.05
