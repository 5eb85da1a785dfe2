"""From a table to a model."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from whyodd.checks import DEFAULT
from whyodd.checks.check import Check
from whyodd.checks.rules import Rules
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.context.census import Census
from whyodd.context.drift import find_growth, with_strays_judged
from whyodd.context.tallies import Tallies
from whyodd.context.usual import Usual
from whyodd.engine.logs import fit_log, infer_schema
from whyodd.engine.model import Model, threshold_of
from whyodd.engine.options import Options
from whyodd.engine.tables import Rows, Slice
from whyodd.networks.chunks import sized_for
from whyodd.scoring.combiner import Combiner
from whyodd.settings import seed_of
from whyodd.threads import in_parallel, one_blas_thread

T = TypeVar("T")
LONG = 10_000  # rows. A shorter table cannot spare any to calibrate on, and is fitted in folds


class Published(NamedTuple):
    """A published method, which takes the place of all the default's checks but the rules."""

    name: str
    fit: Callable[[Training], Check]


def fit(
    table: Rows, options: Options, published: Published | None = None, sample: Slice | None = None
) -> Model:
    """`sample` is the table's for this seed, if the caller has drawn it already."""
    threshold, seed = threshold_of(options.false_alarms), seed_of(options.random_state)
    frame = (sample or table.sample(seed)).frame
    with sized_for(len(table) * frame.width), one_blas_thread:
        return _fit(table, frame, options, published, threshold, seed)


def _fit(
    table: Rows,
    frame: pl.DataFrame,
    options: Options,
    published: Published | None,
    threshold: float,
    seed: int,
) -> Model:
    inferred = infer_schema(frame, options)
    cells = inferred.parse(frame)
    schema, unrelated = find_growth(inferred, cells)
    schema, census, cells = _counted(
        table, schema, cells if schema is inferred else schema.parse(frame)
    )

    rng, rows = np.random.default_rng([seed, 1]), len(cells)
    if log := fit_log(table, schema, cells, options, seed, is_default=published is None):
        cells, learned, held_out = log.split(cells, rng)
    else:
        learned = held_out = shuffled = cells.take(rng.permutation(rows))
        if spare := rows // 4 * options.trusted if published else 2 * rows // 5 * (rows > LONG):
            learned, held_out = shuffled.take(slice(spare, None)), shuffled.take(slice(spare))

    def count(function: Callable[[Cells], Tallies]) -> Tallies:
        return (
            table.total(partial(_of_cells, function, schema))
            if rows < len(table)
            else function(cells)
        )

    training = Training(
        schema,
        learned,
        held_out,
        cells,
        census,
        count,
        options.trusted,
        rng,
        options.n_jobs,
        settled=unrelated,
    )
    fits = [Rules.fit, published.fit] if published else [kind.fit for kind in DEFAULT]
    checks = tuple(check for fit in fits if (check := fit(training)))

    evidence = list(
        in_parallel(lambda check: check.assess_held_out(training), checks, training.jobs)
    )
    combiner = Combiner.fit(evidence, options.trusted)
    if log:
        combiner, checks = (
            replace(combiner, in_log=True),
            (log.gaps, log.silences, *checks, log.sensors),
        )
    flagged = combiner(evidence) > threshold
    return Model(
        method=published.name if published else "default",
        parameters={field.name: getattr(options, field.name) for field in fields(options)},
        schema=replace(schema, remarks=tuple(training.notes)),
        has_names=table.is_named,
        checks=checks,
        combiner=combiner,
        quantiles=Usual.fit(schema.used, held_out.values[:, ~flagged]).quantiles,
        strays=np.unique(census.strays),
        rows=rows,
        flagged_share=max(float(flagged.mean()), log.share_above(threshold) if log else 0),
    )


def _counted(table: Rows, schema: Schema, sample: Cells) -> tuple[Schema, Census, Cells]:
    """Kinds and scales came from the sample. Counts come from the whole table."""
    if len(sample) < len(table):
        census = table.total(partial(_of_cells, partial(Census.of, schema), schema))
        schema = census.corrected(schema)
        sample = schema.parse(sample.text)
    else:
        census = Census.of(schema, sample)
    return schema, census, with_strays_judged(schema, sample, census.strays)


def _of_cells(function: Callable[[Cells], T], schema: Schema, part: Slice) -> T:
    return function(schema.parse(part.frame))
