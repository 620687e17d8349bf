"""Sifting text by its bytes, against Python's own strings."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from posterity.numerics.numerals import bytes_at


@given(chunks=st.lists(st.lists(st.text("a-é", max_size=3), max_size=4)), place=st.integers(-2, 2))
def test_a_byte_is_that_of_the_string_or_0(chunks, place):
    cells = pa.chunked_array(chunks, pa.string())[1:]
    expected = [(text.encode()[place:][:1] or b"\0")[0] for text in cells.to_pylist()]
    lengths = [len(text.encode()) for text in cells.to_pylist()]

    found = bytes_at(cells, place).tolist()

    assert found == [byte * (-n <= place) for byte, n in zip(expected, lengths, strict=True)]
