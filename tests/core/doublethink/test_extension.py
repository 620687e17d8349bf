"""Carrying on the chains of an earlier run."""

import numpy as np
import pytest

from posterity import InputError
from posterity.methods.doublethink import doublethink
from tests.core.doublethink.cases import small_cohort

SHORT = {"method": "mcmc", "max_draws": 256}


@pytest.fixture(scope="module")
def cut_short():
    return doublethink(small_cohort(), "y", **SHORT)


def test_an_extended_run_is_the_longer_run(cut_short):
    extended = doublethink(small_cohort(), "y", extend=cut_short, **SHORT)
    at_once = doublethink(small_cohort(), "y", method="mcmc", max_draws=512)
    assert extended.diagnostics == at_once.diagnostics
    np.testing.assert_equal(dict(extended.attachments), dict(at_once.attachments))


def test_an_extended_run_goes_on_to_convergence(cut_short):
    extended = doublethink(small_cohort(), "y", extend=cut_short)
    exact = doublethink(small_cohort(), "y")
    assert (cut_short.converged, extended.converged) == (False, True)
    assert np.allclose(extended.variables["pip"], exact.variables["pip"], atol=0.02)
    assert extended.variables["caution"].isna().all()


def one_cell_changed(column, change):
    table = small_cohort()
    table.loc[17, column] = change(table.loc[17, column])
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (one_cell_changed("weight", lambda kg: kg + 0.01), {}, "another table"),
        (one_cell_changed("stroke", lambda flag: 1 - flag), {}, "another table"),
        (one_cell_changed("y", lambda case: 1 - case), {}, "another table"),
        (small_cohort(), {"force": ["weight"]}, "another table"),
        (small_cohort(), {"family": "gaussian"}, "another table"),
        (small_cohort(), {"h": 2}, r"another prior, with mu = 0\.1 and h = 1\.0"),
        (small_cohort(), {"method": "exact"}, "cannot extend"),
    ],
)
def test_chains_are_not_carried_over_to_another_posterior(cut_short, table, options, message):
    with pytest.raises(InputError, match=message):
        doublethink(table, "y", extend=cut_short, **options)


def test_an_exact_run_has_no_chains():
    with pytest.raises(InputError, match="no chains to extend"):
        doublethink(small_cohort(), "y", extend=doublethink(small_cohort(), "y"))


def test_attachments_hold_nothing_as_long_as_the_table():
    result = doublethink(small_cohort(n=20_011), "y", recipe="paper", **SHORT)
    assert max(max(values.shape, default=1) for values in result.attachments.values()) < 5000
