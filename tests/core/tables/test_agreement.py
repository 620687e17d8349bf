"""One set of results, written in many layouts, is read rightly or refused, and never wrongly."""

import csv
import io
import os
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from posterity.errors import InputError
from posterity.scans import read_p_values

ROUNDS = int(os.environ.get("LAYOUT_ROUNDS", 150))
NAMES = {
    "p": ["P", "p.value", "Pr(>|z|)", "p_wald", "Raw P-value", "Sig.", "P_meta", "Wahrsch"],
    "log10": ["LOG10P", "-log10(P)", "pval", "logP", "mlogp"],
    "ln": ["lnP", "pval", "log_p", "LOG10P"],
    "effect": ["beta", "Estimate", "Effect", "B", "coef", "logOR", "EFFECT_A1", "OR"],
    "ratio": ["OR", "Odds ratio", "HR", "Estimate", "Effect", "exp(coef)", "beta"],
    "se": ["SE", "Std. Error", "std.error", "StdErr", "se_1", "Robust SE"],
    "variance": ["vi", "variance"],
    "statistic": ["statistic", "stat", "z", "t value", "test_stat"],
    "interval": [("L95", "U95"), ("conf.low", "conf.high"), ("2.5 %", "97.5 %"), ("LCL", "UCL")],
}


def layout(seed):
    """Return a table's text, and its true P-values, effects and SEs."""
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    n, df = chance.choice([8, 15, 40, 120]), chance.choice([np.inf, np.inf, 6, 25])
    se = rng.uniform(0.1, 0.4, n) * chance.choice([0.1, 1])
    t = rng.normal(0, chance.choice([1.3, 3]), n)
    effect, p, digits = t * se, 2 * stats.t.sf(np.abs(t), df), chance.choice([4, 6, 15])
    columns = {}

    def add(name, values):
        columns.setdefault(name, [f"{value:.{digits}g}" for value in values])

    # Each mislabelling comes with another column that can show it.
    has = {part: chance.random() < 0.6 for part in ("p", "statistic", "se", "interval")}
    is_ratio, is_small = chance.random() < 0.5, np.isfinite(df)
    has["se"] |= not (has["p"] or has["interval"])
    has_spread = has["se"] or has["interval"]
    is_witnessed = has_spread and has["p"]
    if has["p"]:
        scale = chance.choice(["p", "p", "log10", "ln"]) if has_spread else "p"
        values = {"p": p, "log10": -np.log10(p), "ln": np.log(p)}[scale]
        add(chance.choice(NAMES[scale][: None if has_spread else -1]), values)
    names = NAMES["ratio" if is_ratio else "effect"][: None if is_witnessed else -1]
    name, shown = chance.choice(names), np.exp if is_ratio else np.asarray
    add(name, shown(effect))
    if has["se"] and is_ratio and has["p"] and chance.random() < 0.3:
        add("Std. err.", se * np.exp(effect))
    elif has["se"]:
        kind = chance.choice(["se", "se", "se", "variance"])
        add(chance.choice(NAMES[kind]), se if kind == "se" else se**2)
    if has["interval"]:
        half = stats.t.isf(0.025, df) * se
        ends = shown(effect - half), shown(effect + half)
        if chance.random() < 0.3:
            columns[f"{name} (95% CI)"] = [
                f"{cell} ({low:.{digits}g} to {high:.{digits}g})"
                for cell, low, high in zip(columns.pop(name), *ends, strict=True)
            ]
        else:
            for end, values in zip(chance.choice(NAMES["interval"]), ends, strict=True):
                add(end, values)
    if has["statistic"]:
        add(chance.choice(NAMES["statistic"] if has["p"] else ["statistic"]), t)
    if is_small and (not (has["p"] or (has["se"] and has["interval"])) or chance.random() < 0.3):
        add("df", np.full(n, df))

    decoys = {"padj": stats.false_discovery_control(p), "HetPVal": rng.random(n)}
    decoys |= {"MAF": rng.uniform(0, 0.5, n), "score": rng.normal(size=n), "DF": np.ones(n)}
    if is_witnessed:
        decoys |= {"b": t**2 / 2 - 4, "Beta": effect * rng.uniform(0.1, 3, n)}
        decoys |= {"T": rng.integers(20, 90, n), "p_other": rng.random(n)}
    for decoy in chance.sample(sorted(decoys), chance.randint(0, 3)):
        if decoy.casefold() not in map(str.casefold, columns):
            add(decoy, decoys[decoy])
    columns["id"] = [f"g{row}" for row in range(n)]
    header = chance.sample(sorted(columns), len(columns))
    writer = csv.writer(file := io.StringIO(), delimiter=chance.choice(",\t;"))
    writer.writerows([header, *zip(*map(columns.get, header), strict=True)])
    return file.getvalue(), p, effect, se, has_spread


def verdict(table, p, effect, se, has_spread):
    try:
        tests = read_p_values(table)
    except InputError:
        return "refused"
    # Four digits of a ratio near 1 are few of its logarithm's.
    is_clear = np.abs(effect) > 0.002
    is_right = np.allclose(tests.log_p, np.log(p), rtol=0.1, atol=0.1)
    if tests.direction is not None:
        is_right &= (tests.direction == np.sign(effect))[is_clear].all()
    if tests.effect is not None:
        is_right &= np.allclose(tests.effect, effect, rtol=0.01, atol=0.001)
    if tests.se is not None:
        is_right &= np.allclose(tests.se[np.abs(effect) > 0.02], se[np.abs(effect) > 0.02], 0.04)
    is_whole = tests.direction is not None and (tests.se is not None or not has_spread)
    return "wrong" if not is_right else "right" if is_whole else "right in part"


def test_no_layout_gives_a_wrong_answer_and_most_give_the_whole_one(table_of):
    verdicts = {}
    for seed in range(ROUNDS):
        text, *truth = layout(seed)
        verdicts[seed] = verdict(table_of(text), *truth)
    assert [seed for seed, found in verdicts.items() if found == "wrong"] == []
    assert Counter(verdicts.values())["right"] > 0.85 * ROUNDS


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(f"{x:.5g}" for x in row) for row in rows)])


RNG = np.random.default_rng(15)
Z, SE = RNG.normal(0, 2, 60), RNG.uniform(0.1, 0.3, 60)
P = 2 * stats.norm.sf(np.abs(Z))


@pytest.mark.parametrize("df", [4, 11.5, 40, 300])
def test_degrees_of_freedom_are_found_from_the_p_values(table_of, df):
    p = 2 * stats.t.sf(np.abs(Z), df)
    for columns in ({"t": Z}, {"beta": Z * SE, "se": SE}):
        tests = read_p_values(table_of(table(p=p, **columns)))
        assert tests.df == pytest.approx(np.full(60, df), rel=0.03)
    assert read_p_values(table_of(table(p=P, t=Z))).df is None


def test_a_zero_of_a_t_test_is_not_computed_as_z(table_of):
    p = [0, *2 * stats.t.sf(np.abs(Z[1:]), 8)]
    tests = read_p_values(table_of(table(p=p, beta=np.r_[30, Z[1:]] * SE, se=SE)))
    assert np.exp(tests.log_p[0]) == pytest.approx(2 * stats.t.sf(30, 8), rel=0.01)


def test_columns_that_never_agree_stop_the_run_and_are_named(table_of):
    found = table_of(table(p=P, beta=Z * SE, se=SE * 10))
    with pytest.raises(InputError, match=r"'p', 'beta' and 'se' .* disagree"):
        read_p_values(found)
    assert read_p_values(found, chosen={"p": "p"}).effect is None
    assert read_p_values(found, chosen={"effect": "beta", "se": "se"}).se[0] > 1


def test_signs_that_contradict_the_statistic_stop_the_run(table_of):
    with pytest.raises(InputError, match="'beta', 'se' and 'z'"):
        read_p_values(table_of(table(p=P, beta=-Z * SE, se=SE, z=Z)))


def test_a_firth_or_saddlepoint_test_keeps_its_p_values_and_its_estimates(table_of):
    # Both move the tails, and leave the middle alone.
    p = 2 * stats.norm.sf(np.abs(Z) * np.where(np.abs(Z) > 2, np.linspace(0.6, 1.2, 60), 1.02))
    tests = read_p_values(table_of(table(p=p, beta=Z * SE, se=SE)))
    assert np.exp(tests.log_p) == pytest.approx(p, rel=1e-4)
    assert tests.se == pytest.approx(SE, rel=1e-4)


def test_a_standardized_coefficient_gives_only_its_sign(table_of):
    tests = read_p_values(table_of(table(Beta=Z / 20, SE=SE, t=Z, p=P)))
    assert (tests.se, list(tests.direction)) == (None, list(np.sign(Z)))
    assert "standardized" in tests.warnings[0]


def test_an_interval_of_another_level_gives_the_right_se(table_of):
    ends = {"lower": (Z - 1.644854) * SE, "upper": (Z + 1.644854) * SE}
    assert read_p_values(table_of(table(p=P, beta=Z * SE, **ends))).se == pytest.approx(SE, 1e-3)


def test_p_values_are_not_computed_beside_a_column_that_seems_to_hold_them(table_of):
    with pytest.raises(InputError, match=r"'p_perm', 'beta' and 'se'.*p=p_perm"):
        read_p_values(table_of(table(p_perm=P**8, beta=Z * SE, se=SE)))
    one_sided = stats.norm.sf(Z)
    tests = read_p_values(table_of(table(V3=one_sided, beta=Z * SE, se=SE)))
    assert np.exp(tests.log_p) == pytest.approx(one_sided, rel=1e-4)
    assert tests.roles.is_one_sided


def test_a_column_that_fits_is_not_passed_over_for_one_that_only_has_the_name(table_of):
    found = table_of(table(p_other=P[::-1], V3=P, Estimate_x=Z * SE, se_x=SE))
    with pytest.raises(InputError, match="'p_other' and 'V3'"):
        read_p_values(found)


def test_deseq2_without_its_statistic_is_told_from_lfcshrink(table_of):
    def deseq2(shrinkage):
        estimates = {"log2FoldChange": Z * SE * shrinkage, "lfcSE": SE * shrinkage**0.5}
        return read_p_values(table_of(table(baseMean=SE * 900, **estimates, pvalue=P)))

    assert deseq2(1).se == pytest.approx(SE, rel=1e-4)
    assert deseq2(0.9).se is None


def test_limma_without_b_is_told_from_treat(table_of):
    def limma(t, p):
        columns = {"logFC": Z * SE, "AveExpr": SE, "t": t, "P.Value": p, "adj.P.Val": p}
        return read_p_values(table_of(table(**columns)))

    assert limma(Z, 2 * stats.t.sf(np.abs(Z), 9)).se == pytest.approx(SE, rel=1e-3)
    # McCarthy and Smyth (2009), with a threshold of 0.1.
    near, far = np.abs(Z) - 0.1 / SE, np.abs(Z) + 0.1 / SE
    assert limma(np.sign(Z) * near.clip(0), stats.t.sf(near, 9) + stats.t.sf(far, 9)).se is None
