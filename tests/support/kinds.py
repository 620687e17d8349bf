"""Running a short kind as a submission does."""

import json

from posterity.columns import logarithms_in
from posterity.kinds import get_kind
from posterity.priors import parse_prior
from posterity.references import REFERENCES, Paragraph
from posterity.result import as_arrow, as_rows
from posterity.tables import Source


def submitted(name, *, prior=None, files=None, earlier=(), **options):
    """Return a job that has passed its kind's check."""
    kind = get_kind(name)
    job = kind.job(
        options,
        files={slot: Source.at(path) for slot, path in (files or {}).items()},
        prior=parse_prior(prior) if isinstance(prior, str) else prior,
        earlier=earlier,
    )
    kind.check(job)
    assert kind.parse(json.loads(job.parameters.model_dump_json())) == job.parameters
    return job


def check_declarations(kind, parameters, result):
    """The manual says that `log10_x` is a logarithm, and a paragraph must list what it cites."""
    names = {*result.summary, *(name for table in result.tables.values() for name in table)}
    logarithms = names.intersection(logarithms_in(kind.columns).values())
    assert logarithms == {name for name in names if "log10_" in name}
    method = kind.method(parameters, result.head()["summary"])
    text, cites = Paragraph(method) if isinstance(method, str) else method
    assert set(cites) == {name for name in REFERENCES if name in text}


def computed(name, **inputs):
    """Return a result, none of whose numbers is infinite, and whose methods can be written."""
    kind, job = get_kind(name), submitted(name, **inputs)
    result = kind.compute(job)
    check_declarations(kind, job.parameters, result)
    json.dumps(dict(result.summary), allow_nan=False)
    for table in result.tables.values():
        assert not table.isin([float("inf"), -float("inf")]).any(axis=None)
        as_rows(as_arrow(table))
    return result
