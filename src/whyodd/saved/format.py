"""Format 3: a model as named data, in what JSON has and arrays.

A record is stored as an object with its fields, and is read back by their type annotations. So
classes can be renamed and moved freely. Only a column and a check say of which kind they are.
"""

import types
import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from whyodd.checks import KINDS as CHECKS
from whyodd.checks.check import Check
from whyodd.columns import Column
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.moments import DateColumn, TimeColumn
from whyodd.columns.numbers import NumberColumn
from whyodd.errors import WhyoddError
from whyodd.stored import stored_name
from whyodd.verdicts.resemblance import Resemblance

VERSION = 3
KINDS: dict[str, type] = CHECKS | {
    "resemblance": Resemblance,
    "column": Column,
    "number": NumberColumn,
    "date": DateColumn,
    "time": TimeColumn,
    "category": CategoryColumn,
}


class UnknownPart(Exception):
    """A file from a later release holds something that cannot be left out."""


def write(value: Any) -> Any:
    """A model, or any of its parts."""
    value_type: type = type(value)
    if names := _stored_fields(value_type):
        record = {stored: write(getattr(value, field)) for stored, (field, _) in names.items()}
        kind = next((name for name, kind in KINDS.items() if kind is value_type), None)
        if kind is None and isinstance(value, Column | Check):
            raise _no_place(value)
        return {"$part": kind, **record} if kind else record
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray():
            return value.tolist() if value.dtype.kind in "OU" else value
        case np.generic():
            return value.item()
        case np.random.Generator() | np.random.RandomState():  # a seed that has served its purpose
            return None
        case Mapping():
            return {key: write(item) for key, item in value.items()}
    if not hasattr(value, "__iter__"):
        raise _no_place(value)
    return [write(item) for item in value]


def read(stored: Any, annotation: Any) -> Any:
    """The inverse of `write`, for a value of this type."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):  # such as `Blend | None`
        return read(stored, arguments[0])
    if isinstance(stored, list):
        # A list holds records of one type, or else plain values.
        return tuple(read(item, arguments[0] if arguments else Any) for item in stored)
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return annotation(stored)
    if not isinstance(stored, dict):
        return stored
    if origin is None and annotation is not Any:
        return _record(stored, annotation)
    return {key: read(item, arguments[1] if arguments else Any) for key, item in stored.items()}


def _record(stored: dict[str, Any], kind: type) -> Any:
    """A field that the file lacks gets its default."""
    if issubclass(kind, Column | Check):
        if stored["$part"] not in KINDS:
            raise UnknownPart(repr(stored["$part"]))
        kind = KINDS[stored["$part"]]
    names = _stored_fields(kind)
    if unknown := stored.keys() - {"$part", *names}:
        raise UnknownPart(repr(min(unknown)))
    present = {name: names[name] for name in stored if name in names}
    return kind(**{field: read(stored[name], hint) for name, (field, hint) in present.items()})


@cache
def _stored_fields(kind: type) -> dict[str, tuple[str, Any]]:
    """Each stored name of a record, with its field and that field's type. Empty for no record."""
    if is_dataclass(kind):
        names = [field.name for field in fields(kind) if field.metadata.get("stored", True)]
    else:
        names = list(getattr(kind, "_fields", ()))
    hints = typing.get_type_hints(kind) if names else {}
    return {stored_name(kind, name): (name, hints[name]) for name in names}


def _no_place(value: Any) -> WhyoddError:
    return WhyoddError(f"A model file has no place for a {type(value).__name__}. Use pickle.")
