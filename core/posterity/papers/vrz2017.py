"""Vsevolozhskaya, Ruiz and Zaykin (2017): replication intervals and their coverage."""

import math
from collections.abc import Iterator
from typing import Literal

from scipy import special

from posterity.methods.coverage import CoverageResult, coverage
from posterity.methods.intervals import intervals
from posterity.papers.comparison import Comparison, Exhibit
from posterity.priors import NormalPrior
from posterity.priors.odds_ratios import largest_effect, statement_variance

_VARIANCES = (0.25, 0.5, 1, 3, 5, 10)
_SIMULATION_ERROR = 0.65  # three standard errors of 50,000 draws, in percentage points
_ROUNDED_LOG = 10**0.0051 - 1
_PSYCHIATRIC_VARIANCE = 5e-6

_TABLE_1 = {
    (0, 1): "80.2 79.9 80.0 80.4 80.3 80.1",
    (0.045, 0.055): "58.4 66.7 73.5 80.2 80.7 80.8",
    (0, 0.05): "46.0 55.4 65.5 75.7 78.4 79.5",
    (0, 0.001): "17.0 29.7 47.6 70.2 75.4 78.2",
    (5e-8, 5e-7): "62.8 72.6 78.3",
    (5e-9, 5e-8): "60.6 71.8 78.1",
}
_TABLE_2 = {
    10: "63.8 66.2 70.4 75.1 76.7 78.3",
    100: "35.7 42.3 51.1 65.1 70.0 74.5",
    1000: "16.9 23.9 35.0 55.5 63.1 70.7",
    10000: "7.2 12.9 23.1 46.2 56.5 66.5",
}
_TABLE_3 = {
    (1, 0.5): "77.5 81.7 80.3",
    (1, 1): "76.5 81.5 79.7",
    (10, 0.25): "77.6 81.1 63.8",
    (10, 0.5): "75.9 80.8 66.2",
    (100, 3): "70.4 77.8 65.1",
    (100, 1): "72.1 77.2 51.1",
    (1000, 0.25): "76.4 78.2 16.9",
    (1000, 0.5): "72.9 75.8 23.9",
    (10000, 3): "62.0 72.9 46.2",
    (10000, 10): "69.5 77.1 66.5",
}
_TABLE_4 = {  # cases, controls, P, the conjugate interval, the P-interval
    "ADHD": (2787, 2635, 0.1005, "0.023 0.977", "2.57e-5 0.93"),
    "ASD": (4949, 5314, 0.098, "0.022 0.977", "2.39e-5 0.93"),
    "BP": (6990, 4820, 3.305e-6, "0.017 0.977", "1.69e-13 0.04"),
    "MDD": (9227, 7383, 0.000108, "0.016 0.977", "4.89e-11 0.18"),
    "SCZ": (9379, 7736, 3.355e-5, "0.015 0.977", "6.92e-12 0.11"),
    "All": (33332, 27888, 1.27e-12, "0.001 0.871", "7.41e-23 1.17e-5"),
}


def exhibits() -> Iterator[Exhibit]:
    by_range = {
        (p_min, p_max): [
            _coverage(v, sides=2, p_min=p_min, p_max=p_max)
            for v in _VARIANCES[-len(printed.split()) :]
        ]
        for (p_min, p_max), printed in _TABLE_1.items()
    }
    by_tests = {m: [_coverage(v, best_of=m) for v in _VARIANCES] for m in _TABLE_2}
    cells = [cell for row in (*by_range.values(), *by_tests.values()) for cell in row]
    yield Exhibit(name="vrz2017_text", rows=[*_examples(), *_effects(), _right_prior(cells)])
    yield Exhibit(name="vrz2017_table_1", rows=[_table_1(*at, row) for at, row in by_range.items()])
    yield Exhibit(name="vrz2017_table_2", rows=[_table_2(m, row) for m, row in by_tests.items()])
    yield Exhibit(name="vrz2017_table_3", rows=[_table_3(*case) for case in _TABLE_3])
    yield Exhibit(name="vrz2017_table_4", rows=[r for name in _TABLE_4 for r in _table_4(name)])


def _coverage(
    v: float,
    *,
    sides: Literal[1, 2] = 1,
    p_min: float = 0,
    p_max: float = 1,
    best_of: int = 1,
    assumed: float | None = None,
) -> CoverageResult:
    """Return the coverage of 80% intervals when n times the prior's variance is v."""
    return coverage(
        NormalPrior(variance=v),
        assumed=None if assumed is None else NormalPrior(variance=assumed),
        n=1,
        level=0.8,
        sides=sides,
        p_min=p_min,
        p_max=p_max,
        best_of=best_of,
    )


def _ends(
    p: float, prior: NormalPrior | str, *, n: float = 1, level: float = 0.8
) -> tuple[float, float]:
    result = intervals(p, prior=prior, n=n, sides=1, level=level)
    return float(result.p_lower), float(result.p_upper)


def _examples() -> Iterator[Comparison]:
    from scipy.optimize import brentq

    prior = NormalPrior(variance=0.5)

    def extra_width(two_sided_p: float) -> float:
        flat, conjugate = _ends(1 - two_sided_p / 2, "flat"), _ends(1 - two_sided_p / 2, prior)
        return (flat[1] - flat[0]) - (conjugate[1] - conjugate[0])

    yield Comparison(
        "cumming", "80% P-interval after a two-sided P of 0.05", "8e-5 0.44", _ends(0.025, "flat")
    )
    yield Comparison(
        "equal-width",
        "Two-sided P at which both intervals are equally wide",
        "0.446",
        [brentq(extra_width, 0.1, 0.9)],
    )
    negative = "Needs a negative z, which is a one-sided P of 0.777."
    yield Comparison(
        "0.446-p-interval", "The P-interval there", "0.147 0.995", _ends(0.777, "flat"), negative
    )
    yield Comparison(
        "0.446-conjugate", "The conjugate interval there", "0.11 0.958", _ends(0.777, prior)
    )


def _effects() -> Iterator[Comparison]:
    from scipy.optimize import minimize_scalar

    peak = minimize_scalar(lambda log: -float(largest_effect(math.exp(log))), (1, 9), tol=1e-12)
    yield Comparison(
        "delta-max",
        "Largest effect at odds ratios of 4 and 10",
        "0.333 0.500",
        largest_effect([4, 10]).tolist(),
        "Given as about 1/3 and 1/2.",
        slack=0.01,
    )
    yield Comparison("delta-max-argmax", "Odds ratio at its peak", "121.35", [math.exp(peak.x)])
    yield Comparison("delta-max-bound", "Its peak", "0.662743", [-peak.fun])
    yield Comparison(
        "prior-variance",
        "Prior variance if 1% of odds ratios exceed 3",
        "0.01",
        [float(statement_variance(0.01, 3))],
    )
    yield Comparison(
        "n-for-half",
        "n at which n × 5e-6 reaches 0.5",
        "50000",
        [0.5 / _PSYCHIATRIC_VARIANCE],
        "The printed size holds only if each person counts twice, as in Table 4.",
    )
    yield Comparison(
        "grid-bins",
        "Bins of SD/8 between a prior's 1e-6 tails",
        "76",
        [-2 * float(special.ndtri(1e-6)) * 8],
    )


def _right_prior(cells: list[CoverageResult]) -> Comparison:
    shares = [100 * cell.right.coverage for cell in cells]
    return Comparison(
        "tables1-2-conjugate",
        "Least and most coverage of the right prior in Tables 1 and 2",
        "79.5 80.6",
        [min(shares), max(shares)],
        "The paper's coverages are simulated, with an SE of up to 0.22. Ours are exact.",
        _SIMULATION_ERROR,
    )


def _flat(row: list[CoverageResult]) -> list[float]:
    return [100 * cell.flat.coverage for cell in row]


def _table_1(p_min: float, p_max: float, row: list[CoverageResult]) -> Comparison:
    quantity, note = f"P from {p_min:g} to {p_max:g}".replace("e-0", "e-"), ""
    if len(row) < len(_VARIANCES):
        narrower = [_coverage(v, sides=2, p_min=p_min, p_max=3 * p_min) for v in _VARIANCES[3:]]
        fitting = " ".join(f"{share:.1f}" for share in _flat(narrower))
        quantity += ", v = 3, 5, 10"
        note = f"The printed row fits an upper limit of {3 * p_min:g}, which gives {fitting}."
    printed, note = _TABLE_1[p_min, p_max], note.replace("e-0", "e-")
    return Comparison(
        f"table1-{p_min:g}-{p_max:g}", quantity, printed, _flat(row), note, _SIMULATION_ERROR
    )


def _table_2(tests: int, row: list[CoverageResult]) -> Comparison:
    return Comparison(
        f"table2-{tests}", f"Best of {tests:,}", _TABLE_2[tests], _flat(row), "", _SIMULATION_ERROR
    )


def _table_3(tests: int, v: float) -> Comparison:
    halved, doubled = (_coverage(v, best_of=tests, assumed=factor * v) for factor in (0.5, 2))
    tried = halved.assumed, doubled.assumed, halved.flat
    is_misprinted = (tests, v) == (10000, 10)
    return Comparison(
        f"table3-{tests}-{v:g}",
        f"Best of {tests:,}, v = {v:g}",
        _TABLE_3[tests, v],
        [100 * interval.coverage for interval in tried if interval],
        "69.5 is over four SEs from 68.5, and is probably a misprint." if is_misprinted else "",
        _SIMULATION_ERROR,
    )


def _table_4(disorder: str) -> Iterator[Comparison]:
    cases, controls, p, conjugate, flat = _TABLE_4[disorder]
    n = 2 * cases * controls / (cases + controls)  # twice the effective size, as the paper has it
    yield Comparison(
        f"table4-{disorder}-conjugate",
        f"{disorder}, conjugate",
        conjugate,
        _ends(p, NormalPrior(variance=_PSYCHIATRIC_VARIANCE), n=n, level=0.95),
        "Agrees once −log10 P is rounded to two decimals.",
        relative_slack=_ROUNDED_LOG,
    )
    yield Comparison(
        f"table4-{disorder}-p-interval",
        f"{disorder}, P-interval",
        flat,
        _ends(p, "flat", level=0.95),
        "Likewise.",
        relative_slack=_ROUNDED_LOG,
    )
