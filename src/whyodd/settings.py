"""Checks of a method's settings, made when it is fitted."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from whyodd.errors import WhyoddError


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise WhyoddError(f"{name} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    return value


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise WhyoddError(f"{name} cannot be {value!r}. Give a whole number, {least} or more.")
    return int(value)


def amount(name: str, value: Any, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < below:
        bound = f" and below {below}" if below < math.inf else ""
        raise WhyoddError(f"{name} cannot be {value!r}. Give a number above 0{bound}.")
    return float(value)


def seed_of(random_state: Any) -> int:
    """A seed from a number, from a NumPy generator, or from the system if it is None."""
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int(np.random.default_rng(random_state).integers(2**32))
    return count("random_state", random_state, least=0)
