"""Pages of a saved table, against pandas on the whole of it."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterity.columns import Log10
from posterity.errors import InputError
from posterity.result import as_arrow
from posterity.saved import filters
from posterity.saved.conditions import Condition
from posterity.saved.table import SavedTable

_COLUMNS = {"log10_p": Log10(), "log10_q": Log10(), "log10_odds": Log10(bound="log10_odds_bound")}
_CELLS = st.sampled_from([None, -1.0, 0.5, 2.0])


def save(folder, frame, rows_per_group=4):
    pq.write_table(as_arrow(frame), folder / "table.parquet", row_group_size=rows_per_group)
    return SavedTable(folder / "table.parquet", _COLUMNS)


def sorted_by_pandas(frame, order):
    keys = {key.lstrip("-"): key[0] != "-" for key in order if key != "absent"}
    return frame.sort_values([*keys, "row"], ascending=[*keys.values(), True])["row"].tolist()


def passing(table, text):
    test = filters.meeting(Condition.parse(text), table)
    return table.page(limit=10, filters=[test]).offsets.tolist()


@given(
    rows=st.lists(st.tuples(_CELLS, _CELLS), max_size=30),
    order=st.sampled_from([(), ("a",), ("-a",), ("a", "-b"), ("absent", "-b", "a")]),
    where=st.sampled_from([None, "b>0", "a<=0.5"]),
    offset=st.integers(0, 12),
    limit=st.sampled_from([1, 2, 7, 5_000]),
)
def test_a_page_is_a_slice_of_a_stable_sort(tmp_path_factory, rows, order, where, offset, limit):
    frame = pd.DataFrame(rows, columns=["a", "b"], dtype=float).assign(row=range(len(rows)))
    table = save(tmp_path_factory.mktemp("page"), frame)
    tests = [filters.meeting(Condition.parse(where), table)] if where else []
    expected = sorted_by_pandas(frame.query(where) if where else frame, order)

    page = table.page(offset=offset, limit=limit, order=order, filters=tests)

    assert page.rows["row"].to_pylist() == page.offsets.tolist() == expected[offset:][:limit]
    assert page.n_matching == len(expected)


@pytest.mark.parametrize("order", [("-smooth",), ("tied", "-smooth"), ("tied",), ("-name",)])
def test_deep_pages_of_a_table_in_several_groups(tmp_path, order):
    random, size = np.random.default_rng(5), 120_000
    frame = pd.DataFrame(
        {
            "row": range(size),
            "smooth": random.normal(size=size),
            "tied": random.choice([np.nan, 1.0, 2.0], size),
            "name": random.integers(0, 9_999, size).astype(str),
        }
    )
    table, expected = save(tmp_path, frame, 20_000), sorted_by_pandas(frame, order)

    for offset in (1_000, 79_990, size - 20):
        page = table.page(offset=offset, limit=50, order=order)
        assert page.offsets.tolist() == expected[offset : offset + 50]


@pytest.fixture
def mixed(tmp_path):
    columns = {
        "id": ["rs1", "RS12", "a.c"],
        "members": [["b", "z"], ["a"], ["b"]],
        "reason": pd.Categorical([None, "low", "high"], categories=["low", "high"]),
        "sure": [True, False, True],
        "nothing": [None] * 3,
        "q": [0.0, 0.0, 0.5],
        "log10_q": [-641.0, -400.0, np.log10(0.5)],
        "odds": ["100", "9", "unknown"],
        "log10_odds": [2.0, np.log10(9), np.nan],
        "log10_p": [-8.0, -7.0, np.nan],
    }
    return save(tmp_path, pd.DataFrame(columns), 2)


def test_every_sort_of_column_sorts(mixed):
    orders = {"members": [1, 2, 0], "reason": [2, 1, 0], "sure": [1, 0, 2], "-nothing": [0, 1, 2]}

    assert {key: mixed.page(limit=3, order=[key]).offsets.tolist() for key in orders} == orders


def test_conditions_reach_logarithms_and_text(mixed):
    rows = {"p<5e-8": [0], "q<1e-500": [0], "q ≥ .5": [2], "sure=no": [1], "reason!=low": [2]}
    rows |= {"odds>10": [0], "odds=unknown": [2]}

    assert {text: passing(mixed, text) for text in rows} == rows


def test_a_search_is_for_plain_text_in_any_case(mixed):
    def found(text):
        test = filters.containing(text, ["id", "members"])
        return mixed.page(limit=3, filters=[test]).offsets.tolist()

    assert (found("rs1"), found("."), found("Z")) == ([0, 1], [2], [0])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("q", "as in pi0<0.9"),
        ("q=<1", "as in pi0<0.9"),
        ("q<nan", "not a number"),
        ("q<0,05", "not a number"),
        ("id<3", "does not hold numbers"),
        ("p<-3", "not negative"),
        ("sure=perhaps", "yes or no"),
        ("reasn=low", "Did you mean 'reason'"),
    ],
)
def test_a_condition_that_cannot_hold_is_refused(mixed, text, complaint):
    with pytest.raises(InputError, match=complaint):
        passing(mixed, text)


def test_odds_that_are_only_bounded_are_filtered_and_sorted_by_their_bound(tmp_path):
    odds = {
        "odds": ["10", "> 100", "< 0.01", "none", "1e4"],
        "log10_odds": [1, None, None, None, 4],
    }
    table = save(tmp_path, pd.DataFrame(odds | {"log10_odds_bound": [None, 2, -2, None, None]}))
    assert passing(table, "odds>1000") == [1, 4]
    assert passing(table, "odds<50") == [0, 2]
    assert passing(table, "odds>=0.001") == [0, 1, 2, 4]
    assert table.page(limit=5, order=["-log10_odds"]).offsets.tolist() == [4, 1, 0, 2, 3]
