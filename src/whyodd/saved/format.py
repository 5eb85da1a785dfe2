"""Format 3: the name under which each part of a model, and each of its fields, is stored.

The names in `PARTS` never change. If a field is renamed in the code, its entry here becomes
`stored=field`. A new field needs a default, which files from before it then get.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whyodd.columns import Column, Kind
from whyodd.errors import WhyoddError
from whyodd.saved.parts import PARTS

VERSION = 3

_NAMES = {kind: name for name, (kind, _) in PARTS.items()}


class UnknownPart(Exception):
    """A file from a later release holds something that cannot be left out."""


def write(value: Any) -> Any:
    """A model, or any of its parts, as arrays and what JSON has."""
    if name := _NAMES.get(type(value)):
        fields = {
            stored: write(getattr(value, field)) for stored, field in stored_fields(name).items()
        }
        return {"$part": name, **fields}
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
        raise WhyoddError(f"A model file has no place for a {type(value).__name__}. Use pickle.")
    return [write(item) for item in value]


def read(stored: Any) -> Any:
    """The inverse of `write`."""
    if isinstance(stored, list):
        return tuple(map(read, stored))
    if not isinstance(stored, dict):
        return stored
    if (name := stored.get("$part")) is None:
        return {key: read(item) for key, item in stored.items()}
    if name not in PARTS or stored.keys() - {"$part", *stored_fields(name)}:
        raise UnknownPart(repr(name))
    fields = {
        field: read(stored[key]) for key, field in stored_fields(name).items() if key in stored
    }
    if issubclass(kind := PARTS[name][0], Column):
        fields["kind"] = Kind(fields["kind"])
    return kind(**fields)


def stored_fields(part: str) -> dict[str, str]:
    """Each stored name of a part, with the field that it stands for."""
    return {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in PARTS[part][1].split()}
