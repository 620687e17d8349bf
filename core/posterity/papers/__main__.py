"""`python -m posterity.papers [FILE]` prints the comparison as the manual's Markdown."""

import sys

from posterity.papers import PAPERS, as_markdown, exhibits
from posterity.papers.jagerleek2014 import read_journals
from posterity.tables import Source

journals = read_journals(Source.at(sys.argv[1])) if sys.argv[1:] else None
print(
    "\n".join(as_markdown(t.name, t.frame()) for p in PAPERS for t in exhibits(p, journals)), end=""
)
