"""From a table to a model."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whyodd.checks import DEFAULT
from whyodd.checks.check import Check
from whyodd.checks.rules import Rules
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.privacy import with_private_levels_hidden
from whyodd.context.clock import find_clock
from whyodd.context.drift import find_growth, with_strays_judged
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.engine.driver import Gathered
from whyodd.engine.logs import LogChecks, fit_log, infer_schema, log_hints
from whyodd.engine.model import Model, threshold_of
from whyodd.engine.options import Options
from whyodd.engine.tables import Rows, Slice
from whyodd.networks.chunks import sized_for
from whyodd.scoring.combiner import Combiner
from whyodd.settings import seed_of
from whyodd.threads import all_in_parallel, in_parallel, one_blas_thread
from whyodd.totals import Total
from whyodd.totals.profile import Profiling, TableProfile

LONG = 10_000  # rows. A shorter table cannot spare any to calibrate on, and is fitted in folds
DEFAULT_SPARE, PUBLISHED_SPARE = 0.4, 0.25  # the shares of the rows that are spared


class Published(NamedTuple):
    """A published method, which takes the place of all the default's checks but the rules."""

    name: str
    fit: Callable[[Training, np.random.Generator], Check]


def fit(
    table: Rows, options: Options, published: Published | None = None, sample: Slice | None = None
) -> Model:
    """`sample` is the table's for this seed, if the caller has drawn it already."""
    threshold, seed = threshold_of(options.false_alarms), seed_of(options.random_state)
    frame = (sample or table.sample(seed)).frame
    with sized_for(len(table) * frame.width), one_blas_thread:
        rng = np.random.default_rng([seed, 1])
        training, log = _training(table, frame, options, seed, rng, is_default=not published)
        if published:
            checks: tuple[Check, ...] = Rules.fit(training), published.fit(training, rng)
        else:
            checks = _default(training)
        evidence = list(
            in_parallel(methodcaller("assess_held_out", training), checks, training.jobs)
        )
    combiner = Combiner.fit(evidence, options.trusted)
    if log:
        combiner = replace(combiner, in_log=True)
        checks = log.gaps, log.silences, *checks, log.sensors
    hints = log_hints(training.sample, options) if not (log or published) else ()
    flagged = combiner(evidence) > threshold
    return Model(
        method=published.name if published else "default",
        parameters={field.name: getattr(options, field.name) for field in fields(options)},
        schema=replace(training.schema, remarks=(*training.notes, *hints)),
        has_names=table.is_named,
        checks=checks,
        combiner=combiner,
        quantiles=ReferenceQuantiles.fit(
            training.columns, training.held_out.values[:, ~flagged]
        ).quantiles,
        strays=np.unique(training.profile.strays),
        rows=len(frame),
        flagged_share=max(
            float(flagged.mean()), log.share_above(threshold, options.n_jobs) if log else 0
        ),
    )


def _training(
    table: Rows,
    frame: pl.DataFrame,
    options: Options,
    seed: int,
    rng: np.random.Generator,
    is_default: bool,
) -> tuple[Training, LogChecks | None]:
    """Reads the sample's `frame`, counts the whole table, and sets rows aside to calibrate on."""
    inferred = infer_schema(frame, options)
    cells = inferred.parse(frame)
    schema, unrelated = find_growth(inferred, cells)
    schema, profile, cells = _counted(
        table, schema, cells if schema is inferred else schema.parse(frame)
    )
    rows = len(cells)
    if log := fit_log(table, schema, cells, options, seed, is_default):
        cells, learned, held_out = log.split(cells, rng)
    else:
        order, spare = rng.permutation(rows), _spare_rows(rows, options.trusted, is_default)
        learned = cells.take(order[spare:])
        held_out = cells.take(order[:spare]) if spare else learned
    totals = partial(_totals, table, schema, cells)
    parts = schema, learned, held_out, cells, profile, totals
    training = Training(*parts, options.trusted, seed, options.n_jobs, frozenset(unrelated))
    if log or options.time is False:
        return replace(training, is_log=bool(log)), log
    places = {column.name: place for place, column in enumerate(schema.judged)}
    clock = find_clock(cells, None if options.time is None else str(options.time))
    return replace(training, clock=clock, actor=places.get(str(options.by))), None


def _spare_rows(rows: int, trusted: bool, is_default: bool) -> int:
    """How many rows to calibrate on, and so not to learn from."""
    if is_default and rows > LONG:
        return int(DEFAULT_SPARE * rows)
    if trusted and not is_default:
        return int(PUBLISHED_SPARE * rows)
    return 0


def _default(training: Training) -> tuple[Check, ...]:
    fitted = all_in_parallel(training.fitted, list(DEFAULT.values()), training.jobs)
    # In one order, since even a sum of floats depends on that.
    return tuple(sorted(filter(None, fitted), key=lambda c: (c.priority, type(c).__name__)))


def _counted(table: Rows, schema: Schema, sample: Cells) -> tuple[Schema, TableProfile, Cells]:
    """Kinds and scales came from the sample. Counts come from the whole table."""
    [profile] = _totals(table, schema, sample, [Profiling(schema)])
    if len(sample) < len(table) and (corrected := profile.corrected(schema)) != schema:
        schema, sample = corrected, corrected.parse(sample.text)
    schema = with_private_levels_hidden(schema, sample)
    sample = replace(sample, columns=schema.judged)
    return schema, profile, with_strays_judged(schema, sample, profile.strays)


def _totals(table: Rows, schema: Schema, sample: Cells, totals: Sequence[Total]) -> list[Any]:
    if len(sample) == len(table):  # which is parsed already
        return [total.result(total.of(sample)) for total in totals]
    results = Gathered.of(totals, schema, table).results()
    return [results[total] for total in totals]
