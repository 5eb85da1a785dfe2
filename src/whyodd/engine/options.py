"""The parameters that every method takes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from whyodd.columns import Hints


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """See `BaseDetector`, whose parameters these are."""

    trusted: bool = False
    false_alarms: float = 0.001
    random_state: int | None = 0
    id: str | None = None
    label: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    date: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    time: str | Literal[False] | None = None
    by: str | None = None
    n_jobs: int | None = None

    @property
    def hints(self) -> Hints:
        """The column options. One name may stand for a list of one."""
        options = {}
        for field in fields(Hints):
            value = options[field.name] = getattr(self, field.name)
            if field.default == ():
                names = () if value is None else np.ravel(np.array(value, object))
                options[field.name] = tuple(map(str, names))
        return Hints(**options)
