"""A reader tries to work a count of under five people out of the sizes of effect."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from posterity import doublethink
from posterity.kinds.doublethink import KIND
from posterity.kinds.doublethink.report import as_result

JOBS = {"a": (100, 300), "b": (40, 100), "c": (20, 60), "d": (2, 60)}
RATIOS = ["estimate", "lower", "upper", "crude_estimate", "crude_lower", "crude_upper"]


def people(sizes):
    """Each job has so many cases, of so many. Nothing else matters, so little is adjusted for."""
    cells = [(job, int(at < n)) for job, (n, of) in sizes.items() for at in range(of)]
    table = pd.DataFrame(cells, columns=["job", "y"])
    return table.assign(noise=np.random.default_rng(0).normal(size=len(table)))


def cases_by_ratio(effects, totals):
    """Return each level's cases as its adjusted odds ratio gives them, from the reference's."""
    rows = effects.set_index("level")
    odds = logit(100 / 300) + np.log(rows["estimate"].dropna())
    return (expit(odds) * pd.Series(totals)).dropna().round().to_dict()


def cases_by_interval(error, total):
    """Return a flag's cases, if the others are so many that all of the error is the flag's."""
    cases = np.arange(1, total // 2)
    return cases[np.argmin(abs(1 / cases + 1 / (total - cases) - error**2))] if error > 0 else None


@pytest.mark.parametrize("options", [{"force": ["job"]}, {}])
def test_neither_a_ratio_nor_a_subtraction_gives_a_small_count(options):
    result = doublethink(people(JOBS), "y", **options)
    totals = {job: total for job, (_, total) in JOBS.items()}

    assert cases_by_ratio(result.withheld_effects, totals) == {"c": 20, "d": 2}
    assert cases_by_ratio(result.effects, totals) == {"a": 100, "b": 40}
    hidden = result.effects.set_index("level").loc[["c", "d"]]
    assert hidden[[*RATIOS, "cases", "total", "adjusted", "crude"]].isna().all(axis=None)
    assert result.variables.query("column == 'job'")["effect"].isna().all()
    assert result.members["effect"].isna().all()
    assert "withheld_effects" in set(as_result(result).tables) & set(KIND.quoting_tables)


@pytest.mark.parametrize("coding", [(0, 1), (1, 2), ("no", "yes")])
def test_an_averaged_coefficient_gives_five_cases_and_not_four(coding):
    def guess(n_cases):
        table = people({coding[0]: (400, 2000), coding[1]: (n_cases, 40)})
        found = doublethink(table, "y").variables.set_index("column").loc["job"]
        return cases_by_interval(found["effect_sd"], 40)

    assert (guess(5), guess(4)) == (5, None)


def test_a_small_reference_takes_every_ratio_with_it():
    found = doublethink(people(JOBS), "y", force=["job"], reference={"job": "d"}).effects
    assert found["lower"].isna().all()
    assert found.set_index("level")["cases"].dropna().to_dict() == {"a": 100, "b": 40}


def test_a_level_with_no_case_is_no_cover_for_a_small_one():
    found = doublethink(people(JOBS | {"e": (0, 30)}), "y", force=["job"]).effects
    assert found.set_index("level")["cases"].dropna().to_dict() == {"a": 100, "b": 40, "e": 0}


def test_those_without_an_answer_may_be_the_few():
    sizes = {"a|b": (50, 100), "a": (50, 100), "b": (2, 30), "b|c": (1, 30), "a|c": (20, 60)}
    found = doublethink(people(sizes), "y", force=["job"]).effects.set_index("level")
    assert found["estimate"].notna().to_dict() == {"a": False, "b": True, "c": True}


@pytest.mark.parametrize("n_gaps", [12, 60])
def test_the_outcomes_of_a_few_gaps_leave_no_trace(n_gaps):
    """One of the gaps has the event or three do, and the table's cases are as many."""
    tables = (people({"no": (100 - k, 300), "yes": (40, 100), None: (k, n_gaps)}) for k in (1, 3))
    one, three = (doublethink(table, "y", force=["job"]).effects for table in tables)
    pd.testing.assert_frame_equal(one[RATIOS], three[RATIOS])
    assert one["lower"].notna().any() == (n_gaps == 12)


def test_a_pair_with_a_small_cell_has_no_ratios():
    sizes = {0: (100, 400), 1: (200, 400), 2: (200, 400), 3: (3, 200)}
    table = people(sizes).eval("a = job % 2").eval("b = job // 2")[["a", "b", "y"]]
    result = doublethink(table, "y", interactions=True)
    assert result.effects.query("column == 'a*b'")["estimate"].isna().tolist() == [True] * 4
    assert result.variables.set_index("variable")["effect"].isna().tolist() == [False, False, True]


def test_a_hazard_ratio_needs_no_one_to_be_censored():
    table = people({"a": (100, 300), "b": (38, 40)})
    table["end"] = np.random.default_rng(1).exponential(1000, len(table))
    result = doublethink(table.iloc[1:], "y", time="end", force=["job"])
    found = result.effects.set_index("level").loc["b"]
    assert found[RATIOS].notna().all()
    assert found[["cases", "total", "person_time"]].isna().all()

    median = result.design.median_follow_up
    assert median == pytest.approx(table["end"][1:].median(), abs=5)
    assert median not in table["end"].tolist()
