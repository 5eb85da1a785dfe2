import datetime as dt

import numpy as np
import polars as pl
import pytest

from whyodd import Detector, HiCS, WhyoddError
from whyodd.columns import Schema
from whyodd.context.drift import find_growth
from whyodd.datasets import machine_log
from whyodd.engine.logs import fit_log
from whyodd.engine.options import Options
from whyodd.engine.tables import Table


def roles(table, **options):
    """The names of the time and the machine, or None for no log."""
    schema = Schema.infer(table)
    schema = find_growth(schema, schema.parse(table)).schema
    found = fit_log(Table(table), schema, schema.parse(table), Options(**options), 0, True)
    if found is None:
        return None
    log = found.sensors.log
    return [schema.judged[at].name for at in (log.time, log.clock, log.by) if at is not None]


def test_time_is_found_in_any_spelling_and_either_direction(clean):
    table, time = clean.head(300), pl.col("time")
    assert roles(table) == roles(table.reverse()) == ["time"]
    assert roles(table.with_columns(time.dt.epoch("ms"))) == ["time"]
    pair = table.with_columns(day=time.dt.strftime("%Y-%m-%d"), at=time.dt.strftime("%H:%M"))
    assert roles(pair.drop("time")) == ["day", "at"]


def test_machines_are_found_interleaved_or_stacked():
    fleet = machine_log(5, 3).drop("is_outlier").head(900)
    assert roles(fleet) == roles(fleet.sort("machine", "time")) == ["time", "machine"]


def test_shuffled_rows_are_a_log_only_when_told(clean):
    shuffled = clean.head(300).sample(fraction=1, shuffle=True, seed=0)
    assert roles(shuffled) is None
    assert roles(shuffled, time="time") == ["time"]
    assert roles(clean.head(300), time=False) is None


def test_a_statement_with_a_running_balance_is_no_log(rng):
    seconds, amounts = np.sort(rng.integers(90 * 86400, size=600)), rng.normal(0, 80, 600).round(2)
    paid = [dt.datetime(2026, 1, 1) + dt.timedelta(seconds=int(own)) for own in seconds]
    assert roles(pl.DataFrame({"paid": paid, "amount": amounts, "sum": amounts.cumsum()})) is None


def test_bills_sorted_by_date_are_flagged_as_without_time(bills):
    table = bills().drop("kind").with_columns(pl.col("date").str.to_date("%d/%m/%Y")).sort("date")
    detected, plain = (Detector(time=time).fit(table) for time in (None, False))
    assert np.array_equal(detected.predict(table), plain.predict(table))
    assert detected.episodes(table).is_empty()


@pytest.mark.parametrize(
    ("detector", "rows", "message"),
    [
        (Detector(time="tiem"), 200, "Did you mean 'time'"),
        (Detector(time=True), 200, "cannot be True"),
        (Detector(time=False, by="load"), 200, "Keep one"),
        (Detector(time="time", ignore="time"), 200, "needs a column of dates"),
        (Detector(by="load", ignore="time"), 200, "no column holds a date"),
        (Detector(time="time"), 12, "at least 20 rows"),
        (HiCS(time="time"), 200, "Only the default method"),
    ],
)
def test_wrong_options_say_what_to_do(clean, detector, rows, message):
    with pytest.raises(WhyoddError, match=message):
        detector.fit(clean.head(rows))
