"""A cell has one reading, whichever path its batch takes."""

import datetime as dt

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.columns import Hints
from whyodd.columns.calendars import century_note, read_dates, read_times
from whyodd.columns.conventions import Conventions
from whyodd.columns.numerals import NumberStyle

PIECES = [*"0123456789.,-+()$€% e:'\n\x1f\u00a0\u2212\uff11\uff0e\u0663\u0967", "000", "12", ":30"]
PIECES += ["inf", "nan", "Infinity", "kg", "in", "m3", "USD", "R$", "_"]
STYLES = st.builds(
    NumberStyle,
    decimal=st.sampled_from(".,"),
    prefix=st.sampled_from(["", "$"]),
    suffix=st.sampled_from(["", "%", "kg", " in", "m3", " €"]),
    strict=st.booleans(),
    duration=st.sampled_from(["", "h:mm"]),
)


def wide(text):
    return "".join(chr(ord(letter) + 0xFEE0) if letter != " " else "\u3000" for letter in text)


def seconds(text):
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC).timestamp()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=20), STYLES)
def test_a_number_reads_the_same_alone_and_in_a_column(cells, style):
    alone = [style.read(pl.Series([cell]))[0] for cell in cells]
    assert style.read(pl.Series(cells)).to_list() == alone


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["2026-01-17", "2026-02-30", "0000-01-01", "2026-1-17 ", "+026-01-17"]),
    st.sampled_from(" T"),
    st.none() | st.tuples(*[st.sampled_from(["00", "23", "24", "59", "60", " 5"])] * 3),
)
def test_a_date_reads_the_same_alone_and_in_any_company(day, joint, clock):
    cell = day + joint + ":".join(clock) if clock else day
    regular = f"2026-01-01{joint}12:00:00" if clock else "2026-01-01"
    batches = [[cell], [regular, cell], ["soon", cell], ["soon", *[cell] * 9]]
    assert len({read_dates(pl.Series(batch), None)[-1] for batch in batches}) == 1


@pytest.mark.parametrize(
    ("clock", "hours"),
    [
        *[("8:20 p.m.", 20 + 1 / 3), ("8:30 A.M.", 8.5), ("8:30p.m", 20.5), ("8:30 p. m.", 20.5)],
        *[("8 pm", 20), ("8.30 pm", 20.5), ("8:30\u202fPM", 20.5), ("12:00 a.m.", 0)],
        *[("12:00 PM", 12), ("18.30.00", 18.5), (wide("18:30"), 18.5), ("0:00:01,8", 0.0005)],
        *[("24:00", 24), ("23:59:60", 24), ("12:30:60", None), ("24:01", None), ("13:00 PM", None)],
    ],
)
def test_clocks_alone_and_after_a_date(clock, hours):
    time = read_times(pl.Series([clock]))[0]
    moment = read_dates(pl.Series([f"1970-01-01 {clock}"]), None)[0]
    assert time == moment == (hours and pytest.approx(hours * 3600))


@pytest.mark.parametrize("repeats", [1, 20])
def test_full_width_and_arabic_digits(repeats):
    cells = [wide("-1,200.5"), wide("12 %"), "\u0661\u0662\u066b\u0665", "½", "2²"]
    assert NumberStyle().read(pl.Series(cells * repeats))[:5].to_list() == [
        *(-1200.5, 12, 12.5, None, None)
    ]
    days = pl.Series([wide("2026/01/17"), "2026年1月17日"] * repeats)
    assert set(read_dates(days, None)) == {seconds("2026-01-17")}


@pytest.mark.parametrize(
    ("cells", "first_year", "first"),
    [
        (["17/01/26", "17/01/99", "17/01/65"], 1970, "2026-01-17"),
        (["17-Jan-55", "17-Jan-64", "17-Jan-68", "17-Jan-01"], 1930, "1955-01-17"),
        (["17/01/2026", "2026-01-18"], None, "2026-01-17"),
    ],
)
def test_the_century_of_two_digit_years(cells, first_year, first):
    text = pl.Series(cells)
    assert Conventions(text.to_frame(), Hints()).first_year(text) == first_year
    assert read_dates(text, True, first_year=first_year)[0] == seconds(first)


def test_the_century_is_named():
    assert century_note("born", 1930) == "Two-digit years in 'born' are read as 1930 to 2029."
