import datetime as dt

import numpy as np
import polars as pl
import pytest

from whyodd.columns import Hints, Schema, State
from whyodd.columns.numerals import NumberStyle

AMOUNTS = [round(10 + n * 1.37, 2) for n in range(100)]
JANUARY = [dt.date(2026, 1, 1 + n % 31) for n in range(100)]


def read(fitted, cells, **hints):
    """The column for `fitted`, and what it makes of `cells`."""
    schema = Schema.infer(pl.DataFrame({"a": fitted}), Hints(**hints))
    parsed = schema.parse(pl.DataFrame({"a": cells}))
    return schema.used[0], parsed.values[0], parsed.states[0].tolist()


def shown(fitted, cell):
    column, values, _ = read(fitted, [cell])
    return column.format(values[0])


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("$1,200.50", 1200.5), ("-$7", -7), ("$-7", -7), ("($300)", -300), ("45-", -45)],
        *[("1'200.5", 1200.5), ("1 200 kr", 1200), ("12,34,567", 1234567), ("\u22123", -3)],
        *[(" 12.5 % ", 12.5), ("1e3", 1000), (".5", 0.5), ("2,6", 2.6), ("EUR 5", 5)],
        *[("$101,2000.00", None), ("1.2.3", None), ("12 apples", None), ("5-7", None)],
    ],
)
def test_numbers_as_people_write_them(text, number, repeats):
    assert NumberStyle().read(pl.Series([text] * repeats))[0] == number


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-01-17", "2026/1/17", "17 Jan 2026", "January 17th, 2026", "17-jan-26", "17.01.26"),
        *("1/17/2026", "2026-01-17T02:00:00+02:00", "Sat, 17 Jan 2026 00:00:00 GMT"),
        *("2026-01-17 12:00 AM", "2026-01-17T00:00:00.000Z", dt.datetime(2026, 1, 17)),
    ],
)
def test_dates_as_people_write_them(cell):
    assert read(JANUARY, [cell])[1] == read(JANUARY, [dt.date(2026, 1, 17)])[1]


@pytest.mark.parametrize(
    ("fitted", "cell", "text"),
    [
        ([f"${n * 100:,.2f}" for n in AMOUNTS], 4120, "$4,120.00"),
        ([f"${n:.2f}" for n in AMOUNTS], -0.5, "-$0.50"),
        ([f"{n:.1f}%" for n in AMOUNTS], "12.5%", "12.5%"),
        ([f"{n:.2f} €".replace(".", ",") for n in AMOUNTS], 19.9, "19,90 €"),
        (pl.Series(AMOUNTS, dtype=pl.Float32), 0.1, "0.10"),
        (AMOUNTS, None, "blank"),
        (JANUARY, "2062-01-17", "2062-01-17"),
        (["6:00 PM", "7:30 AM"] * 5, dt.time(18), "18:00"),
        (["30:15", "7:30", "-0:45"] * 5, "41:05", "41:05"),
        ([dt.timedelta(hours=n) for n in range(20)], "41:05", "41:05:00"),
        ([f"{n}kg" for n in AMOUNTS], "12.25 kg", "12.25kg"),
        (["basic", "Pro"] * 5, "PRO", "Pro"),
        (["basic", "Pro"] * 5, "gold", "a rare value"),
    ],
)
def test_values_are_shown_in_the_users_style(fitted, cell, text):
    assert shown(fitted, cell) == text


def test_number_states():
    cells = ["12", " ", "N/A", "twelve", "inf", "-5.0", "skip"]
    _, values, states = read(AMOUNTS, cells, missing=("-5", "Skip"))
    blank = State.MISSING
    assert states == [State.OK, blank, blank, State.UNREADABLE, State.INFINITE, blank, blank]
    assert np.isnan(values).tolist() == [False] + [True] * 6


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(
    ("spelling", "same", "foreign"),
    [
        ("${}", ["100", "$100", "100 USD", "US$100"], ["¥100", "100%", "100 EUR", "R$100"]),
        ("{} NOK", ["100 kr", "NOK 100"], ["100 SEK", "€100"]),
        ("{}%", ["100", "100 %"], ["$100"]),
        ("{}kg", ["100", "100 kg"], ["100g", "100%", "$100"]),
        ("{}", ["$100", "100%"], ["100kg"]),
    ],
)
def test_another_currency_or_unit_is_no_reading(spelling, same, foreign, repeats):
    fitted = [*map(spelling.format, AMOUNTS), *foreign]
    states = read(fitted, (same + foreign) * repeats)[2]
    assert states == ([State.OK] * len(same) + [State.UNREADABLE] * len(foreign)) * repeats


def test_mixed_currencies_are_all_read_as_in_models_of_the_first_release():
    mixed = [f"{'$$€'[n % 3]}{amount}" for n, amount in enumerate(AMOUNTS)]
    assert read(mixed, ["$5", "€5"])[2] == [State.OK, State.OK]
    assert NumberStyle(".", "$", "", True, 2).read(pl.Series(["€5"]))[0] == 5


def test_a_huge_value_flattens_nothing():
    _, values, states = read([*AMOUNTS, 1e300], [*AMOUNTS, 1e300])
    assert 0.5 < values[:-1].std() < 2
    assert (values[-1], states[-1]) == (np.float32(1e12), State.OK)


@pytest.mark.parametrize(
    ("readings", "extra", "is_code"),
    [
        (AMOUNTS, [-200] * 20, True),
        (AMOUNTS, [999] * 900, True),
        (AMOUNTS, [999], False),
        (AMOUNTS, [0] * 50, False),
        (AMOUNTS, [5000] * 20, False),
        (list(range(100)), [-1] * 20, False),
        ([0, 1] * 50, [-1] * 20, False),
        (list(range(99, 700, 10)), [999] * 20, False),
    ],
)
def test_only_repeated_code_like_values_far_from_the_rest_are_codes(readings, extra, is_code):
    frame = pl.DataFrame({"a": pl.Series([*readings, *extra], dtype=pl.Float64)})
    schema = Schema.infer(frame)
    assert (schema.parse(frame).states[0, -1] == State.CODE) == is_code
    assert any(str(extra[0]) in note for note in schema.notes) == is_code


def test_later_dates_are_normal_but_distant_ones_stay_readings():
    cells = ["2026-01-31", "2026-02-14", "2027-06-01", "2015-01-01", "2062-01-01", "soon"]
    _, values, states = read([*JANUARY, dt.date(2062, 1, 1)], cells)
    later = State.OUT_OF_PERIOD
    assert states == [State.OK, later, later, State.OK, State.OK, State.UNREADABLE]
    assert values[3] < -100
    assert values[4] > 100


def test_a_level_is_new_only_where_none_was_expected():
    fitted = ["web"] * 150 + ["shop"] * 150 + ["fax"]
    column, values, states = read(fitted, ["WEB ", "fax", "kiosk", "null"])
    assert (column.levels, column.counts) == (("shop", "web"), (150, 150, 1))
    assert values[:3].tolist() == [1, 2, 2]
    assert states == [State.OK, State.OK, State.NEW, State.MISSING]
    assert read([f"part {n % 60}" for n in range(600)], ["part 99"])[2] == [State.OK]


@pytest.mark.parametrize(("same", "other"), [("NOK", "SEK"), (0.1, 0.2), (2053258100, 2053258101)])
def test_a_constant_that_changes(same, other):
    _, values, states = read([same] * 20, [same, other, None])
    assert states == [State.OK, State.CHANGED, State.MISSING]
    assert values[:2].tolist() == [0, 0]


@pytest.mark.parametrize("repeats", [1, 4000])
@pytest.mark.parametrize(
    ("fitted", "hints", "forms"),
    [
        (["$1,200.50", "$7.00"], {}, ["$7.00", "7", 7, 7.0]),
        ([7, 8], {"categorical": ("a",)}, [7, 7.0, "7", "7.0", " 7"]),
        (["007", "010"], {}, ["007", 7]),
        (["TRUE", "FALSE"], {}, [True, "true", "True", 1]),
        (["yes", "no"], {}, ["no", False, 0.0]),
        (["Zürich", "Oslo"], {}, ["Zürich", "Zu\u0308rich\u00a0"]),
        (JANUARY[:2], {"categorical": ("a",)}, ["2026-01-02", dt.datetime(2026, 1, 2)]),
    ],
)
def test_a_cell_reads_the_same_in_any_dtype(fitted, hints, forms, repeats):
    results = [read(fitted * 10, [form] * repeats + [None], **hints) for form in forms]
    assert len({values[0] for _, values, _ in results}) == 1
    assert {(states[0], states[-1]) for *_, states in results} == {(State.OK, State.MISSING)}


def test_step_is_the_resolution_of_the_values():
    for fitted, pair in [([3, 9, 20] * 5, [7, 8]), (JANUARY, JANUARY[:2])]:
        column, values, _ = read(fitted, pair)
        assert column.step == pytest.approx(values[1] - values[0], rel=1e-5)
    assert read(np.sqrt(np.arange(2, 50)), [1.0])[0].step == 0


def test_raw_cells_are_quoted_briefly():
    column = read(AMOUNTS, [1.0])[0]
    assert column.show(pl.Series([0.1 + 0.2, 7.0, None])) == ["0.3", "7", "blank"]
    assert column.show(pl.Series([0.1], dtype=pl.Float32)) == ["0.1"]
    assert column.show(pl.Series(["$1,200.50", "x" * 99])) == ["$1,200.50", "x" * 59 + "…"]


def test_a_many_valued_column_reads_the_same_in_bulk_as_cell_by_cell():
    cells = [f"Shop {number % 3 if number % 2 else number}" for number in range(4000)]
    schema = Schema.infer(pl.DataFrame({"shop": cells}), Hints(categorical=("shop",)))
    later = pl.DataFrame({"shop": [*cells, " SHOP  1", "N/A", None, "Shöp 1", "shop 1.0"]})
    bulk = schema.parse(later)
    pieces = [schema.parse(piece) for piece in later.iter_slices(1000)]
    np.testing.assert_array_equal(bulk.values, np.hstack([piece.values for piece in pieces]))
    np.testing.assert_array_equal(bulk.states, np.hstack([piece.states for piece in pieces]))
    assert bulk.values[0, 4000] == bulk.values[0, 1]


def test_a_later_date_of_doubtful_order_is_judged_by_its_year():
    schema = Schema.infer(pl.DataFrame({"day": [f"2026-01-{day:02}" for day in range(1, 29)]}))
    cells = schema.parse(pl.DataFrame({"day": ["01/02/2026", "01/02/2062", "soon"]}))
    assert cells.states[0].tolist() == [State.OUT_OF_PERIOD, State.OK, State.UNREADABLE]
    assert schema.used[0].format(cells.values[0, 1]).startswith("2062")
