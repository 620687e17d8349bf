"""Any hard table again, as times to an event, as matched sets or as rates.

None is drawn from the model that is then fitted. Hazards are not proportional, and `noise0`, which
has no effect, shortens follow-up as a late recruit's is.
"""

import numpy as np
from scipy.special import expit


def _is_binary(table):
    return table["y"].nunique() == 2


def _event_times(rng, table):
    """Cases fall ill at some time and others never. Any other outcome orders the times."""
    if _is_binary(table):
        return np.where(table["y"] == 1, 6 * rng.weibull(1.5, len(table)), np.inf)
    ranks = (table["y"] + 1e-6 * rng.random(len(table))).rank(ascending=False, pct=True)
    return 16 * ranks.to_numpy() ** 0.7


def _options(options, **added):
    return {name: value for name, value in options.items() if name != "family"} | added


def _with_spread(real, table):
    """A wider spread changes the hazard, and the chance of passing a threshold."""
    return real | {"rare"} & set(table)


def survival(rng, table, real, options):
    event = _event_times(rng, table)
    censoring = 2 + 12 * expit(-table["noise0"] + rng.normal(size=len(table)))
    end = np.ceil(12 * np.minimum(event, censoring)) / 12  # by months, so that many are tied
    table = table.assign(y=(event <= censoring) * 1, end=end)
    return table, _with_spread(real, table), _options(options, time="end")


def late_entry(rng, table, real, options):
    """As `survival`, in two strata. `noise1` delays entry, and who did not last is unseen."""
    table, real, options = survival(rng, table, real, options)
    start = np.floor(48 * expit(table["noise1"] + rng.normal(size=len(table)))) / 12
    table = table.assign(start=start, older=(table["noise2"] > 0) * 1)
    return table[table["end"] > start], real, options | {"entry": "start", "strata": ["older"]}


def matched(rng, table, real, options):
    """Each case has a control with nearly the same `noise0`. Any clusters are split among sets."""
    is_case = table["y"] == 1 if _is_binary(table) else table["y"] > table["y"].quantile(0.7)
    table = table.assign(y=is_case * 1, band=(table["noise0"].rank() // 100).astype(int))
    table["pair"] = table["band"] * 1000 + table.groupby(["band", "y"]).cumcount()
    table = table[table.groupby("pair")["y"].transform("size") == 2].drop(columns="band")
    return table, _with_spread(real, table), _options(options, strata=["pair"])


def rates(rng, table, real, options):
    """Counts over very unequal times, at a rate that rises with the outcome."""
    years = rng.exponential(3, len(table)) * np.exp(-table["noise0"] / 2)
    rate = 0.05 + (table["y"] if _is_binary(table) else table["y"].rank(pct=True) ** 2)
    table = table.assign(y=rng.poisson(years * rate), years=years)
    return table, _with_spread(real, table), _options(options, exposure="years", measured=["y"])


VERSIONS = {make.__name__: make for make in (survival, late_entry, matched, rates)}


def version_of(make, version):
    """Return a function like one of the hard tables, with another kind of outcome."""
    return lambda rng, n: VERSIONS[version](rng, *make(rng, n))
