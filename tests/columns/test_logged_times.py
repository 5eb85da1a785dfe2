import datetime as dt
from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from whyodd.columns import Kind, Schema, State

START = dt.datetime(2027, 1, 4, 15, tzinfo=dt.UTC)
HOURS = [START + dt.timedelta(hours=hours) for hours in range(400)]
SECONDS = np.array([moment.timestamp() for moment in HOURS])


def fitted(name, cells):
    return Schema.infer(pl.DataFrame({name: cells}))


@pytest.mark.parametrize(
    "form",
    [
        "%d/%b/%Y:%H:%M:%S +0000",
        "[%d/%b/%Y:%H:%M:%S +0000]",
        "%d/%m/%y %H",
        "%Y-%m-%dT%H",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %e %H:%M:%S.000000 UTC %Y",
    ],
)
def test_times_as_loggers_write_them(form):
    text = pl.Series([moment.strftime(form) for moment in HOURS])
    assert fitted("seen", text).used[0].convert(text).to_list() == SECONDS.tolist()


@pytest.mark.parametrize("name", ["ts", "time", "event.time", "created_at"])
@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_unix_times(name, per_second):
    numbers = pl.Series(SECONDS.astype(np.int64) * per_second)
    for cells in (numbers, numbers.cast(pl.String)):
        assert np.allclose(fitted(name, cells).used[0].convert(cells), SECONDS, rtol=0, atol=1e-3)


@pytest.mark.parametrize("size", [46_000, 1e9])
def test_durations_called_time_stay_numbers(rng, size):
    assert fitted("cpu_time", size * rng.lognormal(0, 0.5, 300)).used[0].kind is Kind.NUMBER


def test_a_column_of_fractions_reads_percentages_as_fractions(rng):
    later = pl.Series(["20.5%", "0.205"])
    assert fitted("x", rng.normal(0.2, 0.02, 99)).used[0].convert(later).to_list() == [0.205] * 2
    for cells in (rng.normal(20, 2, 99), [f"{share:.1f}%" for share in rng.normal(1, 0.1, 99)]):
        assert fitted("x", cells).used[0].convert(later)[0] == 20.5


def test_a_column_that_was_fitted_on_times_of_1904_reads_times_of_day():
    times = [f"{hour:02}:30:00" for hour in range(8, 20)]
    schema = fitted("start", [f"1904-01-01 {time}" for time in times])
    assert (schema.parse(pl.DataFrame({"start": times})).states == State.OK).all()


def test_long_decimal_ids_are_levels_of_their_own_but_not_in_an_old_model():
    frame = pl.DataFrame({"shop_id": [Decimal(12345678901234567890 + n % 3) for n in range(60)]})
    schema = Schema.infer(frame)
    assert schema.parse(frame).values[0, :3].tolist() == [0, 1, 2]
    old = replace(schema.used[0], levels=("1.2345678901234567e+19",), rounds_decimals=True)
    assert not Schema((old,)).parse(frame).values.any()
