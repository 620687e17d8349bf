"""A form's fields, made from a parameter model. They pass text on: the model alone judges it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from posterity.errors import InputError

# Options that mean the same in every kind. Any other is labelled by its name, or by its title.
_LABELS = {
    "p": "P-value, or reported test",
    "k": "Successes",
    "n": "Sample size",
    "n1": "First group's size",
    "n2": "Second group's size",
    "n_rep": "Replication's size",
    "n1_rep": "Replication's first group",
    "n2_rep": "Replication's second group",
    "se": "Standard error",
    "se_rep": "Replication's standard error",
    "df": "Degrees of freedom",
    "df_rep": "Replication's degrees of freedom",
    "alpha": "Threshold",
    "lower": "Range from",
    "upper": "Range to",
    "p_max": "Largest P",
    "p_min": "Smallest P",
    "id": "Row names",
    "by": "Split by",
    "mu": "Prior odds",
    "h": "Prior precision",
    "tau": "Odds for a discovery",
    "fdr": "False discovery rate",
    "fwer": "Familywise error rate",
    "fdr_level": "FDR level",
    "pfdr": "Positive FDR",
    "pi0_method": "Estimate of pi0",
    "pi0_lambda": "Lambda",
    "target_se": "Target standard error",
}
_LEFT_EMPTY = ("Field required", "String should have at least 1 character")
_COMPLAINT = re.compile(r"(?:^|; )(\w+)(?:\.\w+)*: ")


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    label: str
    help: str
    control: Literal["text", "choice", "lines"]
    """`lines` takes one item of a list of lists, or one KEY=VALUE, on each line."""
    choices: tuple[str, ...]
    default: str
    required: bool
    rare: bool

    @property
    def is_labelled_by_name(self) -> bool:
        return self.label.casefold() == self.name.replace("_", " ")

    @property
    def names_a_column(self) -> bool:
        return "column" in self.help.casefold()


def fields_of(model: type[BaseModel]) -> dict[str, Field]:
    schema = model.model_json_schema()
    return {
        name: _field(name, part, model.model_fields[name].title, name in schema.get("required", ()))
        for name, part in schema["properties"].items()
    }


def parameters_in(typed: Mapping[str, str], model: type[BaseModel]) -> dict[str, Any]:
    """Return the options that were filled in. The others take their defaults."""
    parameters: dict[str, Any] = {}
    for name, field in fields_of(model).items():
        if text := typed.get(name, "").strip():
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            parameters[name] = lines if field.control == "lines" else text
    return parameters


def as_typed(parameters: Mapping[str, Any], model: type[BaseModel]) -> dict[str, str]:
    """Return a run's options as a form would hold them, less those at their defaults."""
    fields = fields_of(model)
    texts = {name: as_text(value) for name, value in parameters.items() if name in fields}
    return {name: text for name, text in texts.items() if text not in ("", fields[name].default)}


def complaints(error: InputError | None) -> dict[str, str]:
    """Return what to say beside each field. An error about no one field is under `""`."""
    if error is None:
        return {}
    before, *pairs = _COMPLAINT.split(str(error))
    if before or pairs[:1] != [error.field]:
        return {error.field or "": str(error)}
    return {
        name: "This is needed." if reason in _LEFT_EMPTY else _sentence(reason)
        for name, reason in zip(pairs[::2], pairs[1::2], strict=True)
    }


def _field(name: str, schema: Mapping[str, Any], title: str | None, required: bool) -> Field:
    shape = schema.get("anyOf", [schema])[0]
    choices = (True, False) if shape.get("type") == "boolean" else shape.get("enum", ())
    has_lines = shape.get("type") == "object" or shape.get("items", {}).get("type") == "array"
    return Field(
        name=name,
        label=title or _LABELS.get(name) or name.replace("_", " ").capitalize(),
        help=schema.get("description", "").replace("`", ""),
        control="choice" if choices else "lines" if has_lines else "text",
        choices=tuple(map(as_text, choices)),
        default=as_text(schema.get("default")),
        required=required,
        rare=schema.get("rare", False),
    )


def as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return repr(value).removesuffix(".0")
        case dict():
            return "\n".join(f"{key}={as_text(item)}" for key, item in value.items())
        case list():
            return ("\n" if value and isinstance(value[0], list) else ",").join(map(as_text, value))
    return str(value)


def _sentence(reason: str) -> str:
    reason = reason.replace("Input should", "This should")
    return f"{reason[:1].upper()}{reason[1:].removesuffix('.')}."
