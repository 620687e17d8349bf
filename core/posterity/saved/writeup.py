"""A run in the words of a paper's methods section."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from posterity.kind import Kind
from posterity.priors import Prior
from posterity.references import REFERENCES, Paragraph


@dataclass(frozen=True)
class Writeup:
    paragraph: str
    references: tuple[str, ...]


def write_up(
    kind: Kind[Any],
    *,
    parameters: Mapping[str, Any],
    summary: Mapping[str, Any],
    prior: Prior | None,
    software: Mapping[str, str],
) -> Writeup:
    """Return what was done, from a run's record, with the references that the text cites."""
    method = kind.method(kind.parse(parameters), summary)
    text, cites = Paragraph(method) if isinstance(method, str) else method
    belief = f" The prior was {prior.describe()}." if prior else ""
    program = f"Posterity {software.get('posterity', '')}".strip()
    paragraph = f"{text}{belief} The analysis was computed with {program}."
    return Writeup(paragraph, tuple(REFERENCES[name] for name in sorted(cites)))
