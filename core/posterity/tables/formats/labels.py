"""What the value labels of Stata, SPSS and R make of a column of codes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

ROWS_JUDGED = 10_000
_NO_ANSWER = re.compile(
    r"\W*(missing|refus\w+|declined|unknown|not (known|applicable|asked|stated|ascertained|"
    r"recorded|answered)|inapplicable|no (answer|response)|(do not|don.?t) know|prefer not.*|"
    r"n/?a|dk)( (data|values?|to \w+))?\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Labels:
    """A factor's levels. In a measurement, only the codes whose labels say that there is none."""

    words: dict[Any, str]
    is_factor: bool

    @classmethod
    def of(cls, words: Mapping[Any, str], first_rows: pa.Array) -> Self:
        """A column is a factor if most of its different values have a label."""
        gaps = {code: word for code, word in words.items() if _NO_ANSWER.fullmatch(word)}
        values = set(first_rows[:ROWS_JUDGED].drop_null().unique().to_pylist()) - gaps.keys()
        n_labelled = len(values & words.keys())
        if 2 * n_labelled > len(values) or (not values and len(words) > len(gaps) + 1):
            return cls(dict(sorted(words.items())), is_factor=True)
        return cls(gaps, is_factor=False)

    def applied_to(self, codes: pa.Array) -> pa.Array:
        """Return the codes as a factor, or as numbers with gaps."""
        if not self.is_factor:
            return pc.if_else(pc.is_in(codes, pa.array(list(self.words), codes.type)), None, codes)
        others = sorted(set(codes.drop_null().unique().to_pylist()) - self.words.keys())
        words = self.words | {code: str(code).removesuffix(".0") for code in others}
        levels = pa.array(list(words.values()), pa.string()).dictionary_encode()
        places = pc.index_in(codes, pa.array(list(words), codes.type))
        return pa.DictionaryArray.from_arrays(levels.indices.take(places), levels.dictionary)
