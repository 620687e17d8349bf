"""Damaged input is read or refused, and never crashes. FUZZ_ROUNDS makes this a long run."""

import gzip
import io
import os
import random
import zipfile
from contextlib import suppress

import pandas as pd
import pytest

from posterity.cohorts.columns import Reading, read_column
from posterity.errors import InputError
from posterity.priors import parse_prior
from posterity.scans import read_p_values
from posterity.scans.typed import parse_typed

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
SCAN = "SNP,CHR,BP,A1,TEST,beta,se,P,n\nrs1,1,1,A,ADD,.1,.05,.046,90\nrs2,X,2,c,ADD,-1,.02,0,9\n"
COHORT = 'age;sex;seen;dead\n70,25;Male;15/01/2020;Yes\n54,5;"Fe;male";02/03/2021;No\n;male;;no\n'
PIECES = [
    *(piece.encode() for piece in ',;\t "\n\r\0.-+<e%#|9−é'),
    *(b"1e-400", b"1e999", b"inf", b"NA", b"0", b"1,234", b"\xff", b"9" * 400, b"-1", b"\n\n"),
]


def packed():
    frame, book, archive = pd.read_csv(io.StringIO(SCAN)), io.BytesIO(), io.BytesIO()
    frame.to_excel(book, index=False)
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("chr1"), SCAN)
        members.writestr(zipfile.ZipInfo("chr2.gz"), gzip.compress(SCAN.encode(), mtime=0))
    return {"parquet": frame.to_parquet(), "xlsx": book.getvalue(), "zip": archive.getvalue()}


FILES = {
    "scan": SCAN.encode(),
    "aligned": SCAN.replace(",", "  ").encode(),
    "odds ratios": b"id,OR,L95,U95\na,1.14,1.00,1.30\nb,0.5,0.2,0.9\n",
    "statistics": b"id,t,df,chisq\na,2.2,28,4\nb,-1,3,1\n",
    "logarithms": b"ID LOG10P z\na 1.5 2\nb 0.4 -1\n",
    "cohort": COHORT.encode(),
    "utf-16": COHORT.encode("utf-16"),
    "gzip": gzip.compress(SCAN.encode(), mtime=0),
    **packed(),
}
TYPED = ["7e-641", "t(28) = 2.2", "F(3, 44) = 4.1", "OR 1.14 (95% CI 1.00 to 1.30)", "r(9)=.3"]
PRIORS = ["normal:0,0.01", "1% of odds ratios exceed 3", "doublethink:0.1,1"]


def damaged(content):
    chance = random.Random(len(content))
    for _ in range(ROUNDS):
        changed = bytearray(content)
        for _ in range(chance.randint(1, 5)):
            at = chance.randrange(len(changed) + 1)
            piece = chance.choice([*PIECES, b"", chance.randbytes(1), changed[at // 2 : at]])
            changed[at : at + chance.choice([0, 1, len(piece), 8])] = piece
        yield bytes(changed)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(table_of, name):
    for content in damaged(FILES[name]):
        with suppress(InputError):
            assert not (read_p_values(table_of(content)).log_p > 0).any(), content
        with suppress(InputError):
            table = table_of(content)
            for cells in (table.read([name]) for name in table.columns):
                assert len(read_column(cells, Reading(), None).values) == cells.n_rows, content


@pytest.mark.parametrize("text", TYPED)
def test_a_mistyped_result_is_read_or_refused(text):
    for content in damaged(text.encode()):
        with suppress(InputError):
            assert parse_typed(content.decode(errors="replace")).log_p <= 0, content


@pytest.mark.parametrize("text", PRIORS)
def test_a_mistyped_prior_is_read_or_refused(text):
    for content in damaged(text.encode()):
        with suppress(InputError):
            prior = parse_prior(content.decode(errors="replace"))
            assert prior is None or prior.describe()
