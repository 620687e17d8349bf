"""A form's fields, made from a parameter model. They pass text on: the model alone judges it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from posterity.errors import InputError
from posterity.options import Option, options_of
from posterity_service.pages.display.typesetting import as_text


def fields_of(model: type[BaseModel]) -> dict[str, Option]:
    """Return a model's options, with their choices and defaults as a form spells them."""
    return {
        name: replace(
            option,
            help=option.help.replace("`", ""),
            choices=tuple(map(as_text, option.choices)),
            default=as_text(option.default),
        )
        for name, option in options_of(model).items()
    }


def parameters_in(typed: Mapping[str, str], model: type[BaseModel]) -> dict[str, Any]:
    """Return the options that were filled in. The others take their defaults."""
    parameters: dict[str, Any] = {}
    for name, field in fields_of(model).items():
        if text := typed.get(name, "").strip():
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            parameters[name] = lines if field.is_repeated else text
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
    if not (error.field and error.reasons):
        return {error.field or "": str(error)}
    return {
        name: _sentence(reason) if reason else "This is needed."
        for name, reason in error.reasons.items()
    }


def _sentence(reason: str) -> str:
    reason = reason.replace("Input should", "This should")
    return f"{reason[:1].upper()}{reason[1:].removesuffix('.')}."
