import math

import pytest

from posterity.columns import Chance, ChanceError, LowerEnd, NeverZero, format_row
from posterity.notation import format_log10, format_percent, format_value


@pytest.mark.parametrize(
    ("log10_value", "text"),
    [
        (-641 + math.log10(7.01647), "7.0e-641"),
        (math.log10(9.99e-5), "1.0e-4"),
        (math.log10(0.0123), "0.012"),
        (math.log10(0.999), ">0.99"),
        (0, "1.0"),
        (math.log10(42), "42"),
        (math.log10(99.9), "100"),
        (129, "1.0e129"),
    ],
)
def test_a_logarithm_is_shown_as_its_number(log10_value, text):
    assert format_log10(log10_value) == text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-9, "under 0.1%"), (0.034, "3.4%"), (0.5, "50%"), (0.9999, "over 99.9%")],
)
def test_a_percentage_never_rounds_to_none_or_all(share, text):
    assert format_percent(share) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "–"),
        (True, "yes"),
        (3170, "3,170"),
        (0.669926, "0.670"),
        (0.05, "0.05"),
        (0.9999912, ">0.999"),
        (1 - 1e-16, ">0.999"),
        (-2.5e-7 / 3, "-8.33e-8"),
        (5e-8, "5e-8"),
        (0.5 * 1e-5 / 10, "5e-7"),
        (2.5e10, "2.5e10"),
        (1200.5, "1,200.5"),
        (0.9999, "0.9999"),
        (0.0, "0"),
        (1e6, "1,000,000"),
        (1234.56, "1,235"),
        (["s1", "s2"], "s1, s2"),
    ],
)
def test_a_value_is_shown_to_three_digits_unless_it_is_exact(value, text):
    assert format_value(value) == text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1200.5, 1198.736032, 1202.263968), ["1,200.5", "1,198.7", "1,202.3"]),
        ((-98.6, -98.6391993, -98.5608007), ["-98.600", "-98.639", "-98.561"]),
        ((0.9999512, 0.9999213, 0.9999742), ["0.999951", "0.999921", "0.999974"]),
        ((3.001234e-7, 2.999123e-7, 3.003345e-7), ["3.0012e-7", "2.9991e-7", "3.0033e-7"]),
        ((0.175206, 0.124113, 0.218034), ["0.175", "0.124", "0.218"]),
        ((0.175206, 0.124113, None), ["0.175", "0.124", "–"]),
    ],
)
def test_an_interval_keeps_the_digits_that_tell_its_ends_apart(values, texts):
    record = dict(zip(("estimate", "x_lower", "x_upper"), values, strict=True)) | {"level": 0.95}
    assert list(format_row({"x_lower": LowerEnd(upper="x_upper")}, record).values()) == [
        *texts,
        "0.95",
    ]


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        (Chance(), 1.0, ">0.999"),
        (Chance(), 0.0, "<0.001"),
        (Chance(), 3.21456e-9, "3.21e-9"),
        (ChanceError(), 7.48e-30, "<0.0001"),
        (ChanceError(), 0.0, "0"),
        ("a share", 1.0, "1"),
        (NeverZero(), 0.0, "<0.001"),
        (NeverZero(), 1.0, "1"),
    ],
)
def test_an_inferred_chance_is_never_shown_as_certain(column, value, text):
    assert format_row({"x": column}, {"x": value}) == {"x": text}


def test_a_name_alone_changes_nothing():
    row = {"log10_p": -2.0, "prob_a": 1.0, "lower": 1198.736032, "upper": 1202.263968}
    assert list(format_row({}, row).values()) == ["-2", "1", "1,199", "1,202"]
