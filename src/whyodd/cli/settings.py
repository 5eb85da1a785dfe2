"""From the command's options to the engine's."""

import ast
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from whyodd.cli.options import Columns, Method, Timing
from whyodd.columns.hints import nearest_name
from whyodd.detectors import detector_class
from whyodd.engine.fitting import Published
from whyodd.engine.options import Options
from whyodd.errors import WhyoddError
from whyodd.settings import amount


class Recipe(NamedTuple):
    options: Options
    published: Published | None


def make_recipe(method: Method, columns: Columns, **parameters: Any) -> Recipe:
    # Only a published method needs its estimator, and with it the slow import of scikit-learn.
    estimator = None if method.method == "default" else detector_class(method.method)
    shared = {field.name for field in fields(Options)}
    settings = [field.name for field in fields(estimator or Options) if field.name not in shared]
    parameters |= dict(_setting(text, method.method, settings) for text in method.settings or ())
    parameters |= given(columns) | {"random_state": method.seed}
    if rate := checked_rate(method.false_alarms):
        parameters["false_alarms"] = rate
    if estimator is None:
        return Recipe(Options(**parameters), None)
    detector = estimator(**parameters)
    return Recipe(detector, detector.published())


def with_primary_key(recipe: Recipe, key: str | None) -> Recipe:
    """A table's primary key is its id, unless an option names another id, or names that column."""
    options = recipe.options
    named = [options.label, options.time, options.by]
    for names in (options.ignore, options.categorical, options.numeric, options.date):
        named += names or ()
    if key is None or options.id is not None or key in named:
        return recipe
    return recipe._replace(options=replace(options, id=key))


def timing_of(timing: Timing) -> dict[str, Any]:
    if timing.time is not None and timing.no_time:
        raise WhyoddError("--time and --no-time contradict each other. Keep one.")
    return {"time": False if timing.no_time else timing.time, "by": timing.by}


def checked_rate(false_alarms: float | None) -> float | None:
    return None if false_alarms is None else amount("--false-alarms", false_alarms, below=1)


def renames(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise WhyoddError(f"--rename {pair} names one column. Write it as --rename NEW=OLD.")
    return {pair.partition("=")[0]: pair.partition("=")[2] for pair in pairs}


def given(columns: Columns) -> dict[str, Any]:
    return {name: value for name, value in asdict(columns).items() if value is not None}


def _setting(text: str, method: str, known: list[str]) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    name = name.strip().replace("-", "_")
    if not equals:
        raise WhyoddError(f"--set {text} has no value. Write it as --set NAME=VALUE.")
    if not known:
        raise WhyoddError(
            f"The {method} method has no settings. Leave out --set, or give --method too."
        )
    if name not in known:
        nearest = nearest_name(name, known)
        remedy = f"Did you mean {nearest}?" if nearest else f"It has: {', '.join(known)}."
        raise WhyoddError(f"The {method} method has no setting {name!r}. {remedy}")
    try:
        return name, ast.literal_eval(value.strip())  # 80, 0.01 or 4,2,4
    except (ValueError, SyntaxError, TypeError):
        return name, value.strip()
