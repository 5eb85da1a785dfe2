"""Lets a field be renamed in the code, while model files keep the name that they have for it."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

_RENAMED: dict[type, dict[str, str]] = {}


def stored_as(**names: str) -> Callable[[T], T]:
    """A class decorator: `@stored_as(has_names="named_columns")`."""

    def register(kind: T) -> T:
        _RENAMED[kind] = names
        return kind

    return register


def stored_name(kind: type, field: str) -> str:
    renamed = (_RENAMED.get(base, {}) for base in kind.__mro__)
    return next((names[field] for names in renamed if field in names), field)
