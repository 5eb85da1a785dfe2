"""From a table to a model."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields, replace
from functools import partial
from operator import methodcaller
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from whyodd.checks import ASIDE, DEFAULT
from whyodd.checks.check import Check
from whyodd.checks.rules import Rules
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.privacy import with_private_levels_hidden
from whyodd.context.census import Census
from whyodd.context.drift import find_growth, with_strays_judged
from whyodd.context.tallies import Tallies
from whyodd.context.usual import Usual
from whyodd.engine.logs import LogChecks, fit_log, infer_schema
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
        training, log = _training(table, frame, options, seed, is_default=not published)
        checks = (Rules.fit(training), published.fit(training)) if published else _default(training)
        evidence = list(
            in_parallel(methodcaller("assess_held_out", training), checks, training.jobs)
        )
    combiner = Combiner.fit(evidence, options.trusted)
    if log:
        combiner = replace(combiner, in_log=True)
        checks = log.gaps, log.silences, *checks, log.sensors
    flagged = combiner(evidence) > threshold
    return Model(
        method=published.name if published else "default",
        parameters={field.name: getattr(options, field.name) for field in fields(options)},
        schema=replace(training.schema, remarks=tuple(training.notes)),
        has_names=table.is_named,
        checks=checks,
        combiner=combiner,
        quantiles=Usual.fit(training.columns, training.held_out.values[:, ~flagged]).quantiles,
        strays=np.unique(training.census.strays),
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
    is_default: bool,
) -> tuple[Training, LogChecks | None]:
    """Reads the sample's `frame`, counts the whole table, and sets rows aside to calibrate on."""
    inferred = infer_schema(frame, options)
    cells = inferred.parse(frame)
    schema, unrelated = find_growth(inferred, cells)
    schema, census, cells = _counted(
        table, schema, cells if schema is inferred else schema.parse(frame)
    )
    rng, rows = np.random.default_rng([seed, 1]), len(cells)
    if log := fit_log(table, schema, cells, options, seed, is_default):
        cells, learned, held_out = log.split(cells, rng)
    else:
        order = rng.permutation(rows)
        spare = 2 * rows // 5 * (rows > LONG) if is_default else rows // 4 * options.trusted
        learned = cells.take(order[spare:])
        held_out = cells.take(order[:spare]) if spare else learned

    def count(function: Callable[[Cells], Tallies], needed: set[int]) -> Tallies:
        if rows == len(table):
            return function(cells)
        unread = [column.name for place, column in enumerate(schema.used) if place not in needed]
        return table.total(partial(_of_cells, function, schema, without=unread))

    parts = schema, learned, held_out, cells, census, count
    return Training(*parts, options.trusted, rng, options.n_jobs, settled=unrelated), log


def _default(training: Training) -> tuple[Check, ...]:
    def fit_each(kinds: Iterable[type[Check]]) -> dict[type[Check], Check | None]:
        return {kind: kind.fit(training) for kind in kinds}

    chains = [kind for kind in DEFAULT if kind not in ASIDE], ASIDE
    fitted = ChainMap(*in_parallel(fit_each, chains, training.jobs))
    return tuple(check for kind in DEFAULT if (check := fitted[kind]))


def _counted(table: Rows, schema: Schema, sample: Cells) -> tuple[Schema, Census, Cells]:
    """Kinds and scales came from the sample. Counts come from the whole table."""
    if len(sample) < len(table):
        census = table.total(partial(_of_cells, partial(Census.of, schema), schema))
        sampled, schema = schema, census.corrected(schema)
        sample = sample if schema == sampled else schema.parse(sample.text)
    else:
        census = Census.of(schema, sample)
    schema = with_private_levels_hidden(schema, sample)
    sample = replace(sample, columns=schema.judged)
    return schema, census, with_strays_judged(schema, sample, census.strays)


def _of_cells(
    function: Callable[[Cells], T], schema: Schema, part: Slice, without: Collection[str] = ()
) -> T:
    return function(schema.parse(part.frame, without))
