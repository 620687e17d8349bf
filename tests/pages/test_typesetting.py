import pytest

from posterity.columns import Log10
from posterity_service.pages.display.typesetting import (
    duration,
    paddings,
    prose,
    upper_first,
    value,
)


def spaced(text):
    return text.replace("\N{NO-BREAK SPACE}", " ")


@pytest.mark.parametrize(
    ("item", "column", "text"),
    [
        (-5.4815, Log10(), "3.3 × 10⁻⁶"),
        (-640.1549, Log10(), "7.0 × 10⁻⁶⁴¹"),
        (2.114, Log10(), "130"),
        (11.04, Log10(), "1.1 × 10¹¹"),
        (-0.4841239, "effect", "−0.484"),
        (-1.2341239e-5, "effect", "−1.23 × 10⁻⁵"),
        ("3.3e-6", "id", "3.3e-6"),
        (None, "q", "–"),
    ],
)
def test_values(item, column, text):
    assert spaced(value(item, column)) == text


def test_a_sentence_keeps_names_that_look_like_numbers():
    sentence = "2e5, 2310009E13 and gene-1e-3 lie between 5e-08 and 1.2e-7."

    assert spaced(prose(sentence)) == (
        "2e5, 2310009E13 and gene-1e-3 lie between 5 × 10⁻⁸ and 1.2 × 10⁻⁷."
    )


def test_paddings_line_up_the_decimal_points():
    assert paddings(["1,204", "−22.0", "0.5"]) == ["", "1,", "1,20"]


def test_a_symbol_keeps_its_case():
    labels = ("rows used", "pi0", "q", "mu", "id", "at most")

    assert [upper_first(label) for label in labels] == [
        "Rows used",
        "pi0",
        "q",
        "mu",
        "ID",
        "At most",
    ]


def test_durations_are_rounded():
    assert [duration(s) for s in (0.2, 80, 200, 7200)] == [
        *("1 second", "80 seconds", "3 minutes", "2 hours")
    ]
