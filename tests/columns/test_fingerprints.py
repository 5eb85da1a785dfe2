import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd import read_table
from whyodd.columns import Hints, Schema
from whyodd.columns.fingerprints import fingerprints, row_codes
from whyodd.columns.frames import as_frame
from whyodd.columns.portable_keys import portable_keys


def test_a_row_is_known_in_any_format_and_by_where_its_cells_are():
    moments = [dt.datetime(2026, 1, 2), dt.datetime(2026, 1, 2, 10, 30)]
    typed = pl.DataFrame({"a": [1e-5, 2.5] * 5, "b": [2.5, None] * 5, "at": moments * 5, "note": 1})
    text = pl.DataFrame(
        {
            "at": ["2026-01-02", "2026-01-02T10:30:00"] * 5,
            "a": ["0.00001", "2.50"] * 5,
            "b": [" 2.5", "NA"] * 5,
        }
    )
    schema = Schema.infer(typed, Hints(ignore=("note",)))
    assert fingerprints(schema, typed).tolist() == fingerprints(schema, text).tolist()
    assert row_codes(schema, typed).equals(row_codes(schema, text))
    swapped = typed.rename({"a": "b", "b": "a"})
    assert (fingerprints(schema, swapped) != fingerprints(schema, typed)).all()
    assert not len(fingerprints(schema, typed[:0]))


MOMENTS = pl.Series([dt.datetime(2026, 1, 2, 10, 30, 0, 123789), dt.datetime(2026, 7, 2), None])
TYPED = pl.DataFrame(
    {
        "zoned": MOMENTS.dt.replace_time_zone("Europe/Oslo"),
        "utc": MOMENTS.dt.replace_time_zone("UTC"),
        "ns": MOMENTS.cast(pl.Datetime("ns")),
        "ms": MOMENTS.cast(pl.Datetime("ms")),
        "day": MOMENTS.dt.date(),
        "clock": [dt.time(10, 30, 0, 500_000), dt.time(0), None],
        "span": [dt.timedelta(hours=30, seconds=1.5), dt.timedelta(minutes=-7), dt.timedelta(0)],
        "float32": pl.Series([0.1, 1 / 3, 1234.56], dtype=pl.Float32),
        "float64": [0.1 + 0.2, -0.0, 1e9 / 3],
        "decimal": [Decimal("1.50"), Decimal("2.00"), None],
        "truth": [True, False, None],
        "count": [7, 10**14 + 1, None],
    }
)
COPIES = {
    "polars.csv": lambda table, path: table.with_columns(pl.col("span").dt.to_string()).write_csv(
        path
    ),
    "polars.jsonl": lambda table, path: table.write_ndjson(path),
    "polars.xlsx": lambda table, path: table.write_excel(path),
    "pandas.csv": lambda table, path: table.to_pandas().to_csv(path, index=False),
    "pandas.parquet": lambda table, path: table.to_pandas().to_parquet(path),
    "pandas.xlsx": lambda table, path: table.to_pandas().to_excel(path, index=False),
    "pandas.jsonl": lambda table, path: table.to_pandas().to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_in_another_format_has_the_same_keys(name, tmp_path):
    table = TYPED.drop("zoned", "utc") if name.endswith("xlsx") else TYPED  # Excel has no zones
    COPIES[name](table, tmp_path / name)
    for copy in read_table(tmp_path / name), as_frame(table.to_pandas()):
        for column in table.columns:
            typed, copied = portable_keys([table[column], copy[column]]).tolist()
            assert typed == copied, column


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)), st.integers(-720, 720))
def test_a_moment_has_one_key_in_any_zone(moment, minutes):
    moment = moment.replace(microsecond=moment.microsecond // 1000 * 1000, tzinfo=dt.UTC)
    there = moment.astimezone(dt.timezone(dt.timedelta(minutes=minutes))).isoformat()
    typed, text = portable_keys([pl.Series([moment]), pl.Series([there])])
    assert typed == text


def test_different_cells_have_different_keys():
    cells = ["0", None, "p", "pt", "4000123412341234", "4000123412341235", "123456789", "123456788"]
    cells += [
        "19.99",
        "19.98",
        "10:30",
        "10:30:01",
        "2026-01-02",
        "2026-01-02 00:00:01",
        "2026-13-45",
    ]
    assert len(set(portable_keys([pl.Series(cells)])[0])) == len(cells)


def test_the_hashes_that_files_hold_do_not_change():
    schema = Schema.infer(pl.concat([TYPED] * 5), Hints())
    assert row_codes(schema, TYPED, printed=True).to_list() == ["ggd", "gfh", "kjh"]
    assert fingerprints(schema, TYPED, printed=True)[0] == 14384466414790368482
    assert row_codes(schema, TYPED).to_list() == ["pzp", "pnq", "zmv"]
    assert fingerprints(schema, TYPED)[0] == 18356640583999033161
