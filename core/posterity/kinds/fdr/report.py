"""What a set of q-values means, in sentences."""

from collections.abc import Iterator

import numpy as np

from posterity.methods.fdr.discoveries import FdrResult, at_most
from posterity.notation import count_of, format_log10, format_percent


def headline(result: FdrResult, level: float) -> str:
    """Return one sentence on the discoveries at this q-value, and on all the tests."""
    tests, found = count_of(result.n_tests, "test"), int(result.discoveries(level).sum())
    if found:
        verdict = (
            f"{count_of(found, 'discovery', 'discoveries')} among {tests} at q ≤ {level:g}, "
            f"where at most {100 * level:g}% of discoveries are expected to be false"
        )
    else:
        smallest = format_log10(float(np.nanmin(result.log10_q)))
        verdict = f"No discovery among {tests} at q ≤ {level:g} (the smallest q is {smallest})"
    if result.pi0 == 1:
        return f"{verdict}."
    real = format_percent(1 - result.pi0)
    return (
        f"{verdict}; an estimated {real} of all tests have a real effect (pi0 = {result.pi0:.3f})."
    )


def cautions(result: FdrResult, level: float) -> Iterator[str]:
    """Yield the result's warnings, and explain discoveries that will look like mistakes."""
    yield from result.warnings
    if weak := int((result.discoveries(level) & ~at_most(result.log10_p, level)).sum()):
        yield (
            f"P is above {level:g} for {count_of(weak, 'discovery', 'discoveries')}. A q-value can "
            f"be below its P-value when few tests are null (pi0 = {result.pi0:.3f}): it speaks for "
            "the whole list down to that test. For the test alone, read its local FDR."
        )
