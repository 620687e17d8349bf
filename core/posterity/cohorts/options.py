"""What a user may say about how a cohort's files are read."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field

from posterity.options import NAMES_COLUMNS, RARE, ColumnNames, FileParameters, Pairs
from posterity.tables.dates import DateOrder

_DAY_AS_TEXT = BeforeValidator(lambda day: day and str(day))


def _with_codes_joined(value: object) -> object:
    """Let codes be numbers or lists, and let a column's second mention add to its first."""
    if isinstance(value, Mapping):
        return {
            str(name): ",".join(map(str, codes)) if isinstance(codes, list | tuple) else str(codes)
            for name, codes in value.items()
        }
    if not isinstance(value, str | list | tuple):
        return value
    texts: dict[str, str] = {}
    for text in value.splitlines() if isinstance(value, str) else map(str, value):
        name, _, codes = text.partition("=")
        texts[name] = f"{texts[name]},{codes}" if name in texts else text
    return list(texts.values())


class ReadingOptions(FileParameters):
    """The options that say what a cohort's cells mean."""

    factor: ColumnNames = ()
    """Columns whose numbers are codes for categories."""
    missing: Annotated[Pairs, BeforeValidator(_with_codes_joined)] = Field(default={})
    """A column's codes for a missing value, as in diabetes=2 or weight=0,999. *=-9 is for all."""
    before: Annotated[str | None, _DAY_AS_TEXT, NAMES_COLUMNS] = None
    """Diagnoses count if recorded before this: a date, or a column with each person's own."""
    negative_missing: Annotated[bool, RARE] = False
    """Take a factor's negative levels as missing, as are UK Biobank's -1 and -3."""
    all_instances: Annotated[bool, RARE] = False
    """Keep a UK Biobank field's later visits, such as 21001-1.0, and not only its first."""
    code_length: Annotated[int | None, RARE] = Field(default=None, ge=1)
    """Shorten diagnosis codes to this many characters, less dots: 3 makes E11.9 into E11."""
    diagnosis_column: Annotated[Pairs, RARE] = Field(default={})
    """Which column of the diagnoses is the id, code or date, as in code=diag_icd10."""
    date_order: Annotated[DateOrder | None, RARE] = None
    """How to read 01/02/2024, if a column's dates leave that in doubt."""
