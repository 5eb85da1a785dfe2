"""A column of ISO dates takes a short cut, which must lead to the same place."""

import datetime as dt

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.columns.calendars import read_dates

ZONES = "", "Z", "+05:30", "-0800"


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    moments=st.lists(st.datetimes(dt.datetime(1800, 1, 1)), min_size=1, max_size=4),
    between=st.sampled_from(" T"),
    length=st.sampled_from([10, 16, 19, 21, 23, 26]),
    zones=st.lists(st.sampled_from(ZONES), min_size=4, max_size=4),
)
def test_iso_dates_read_as_they_do_beside_other_spellings(moments, between, length, zones):
    cells = [
        moment.isoformat(between, "microseconds")[:length] + zone * (length > 16)
        for moment, zone in zip(moments, zones, strict=False)
    ]
    alone, beside = (read_dates(pl.Series(own), None) for own in (cells, ["1 May 2026", *cells]))
    assert alone.null_count() == 0
    assert alone.to_list() == beside[1:].to_list()


def test_a_fraction_and_a_zone_are_read():
    cells = pl.Series(["1970-01-02T05:30:00.250+05:30", None, "1970-01-01T00:00:01Z"])
    assert read_dates(cells, None).to_list() == [86_400.25, None, 1]
