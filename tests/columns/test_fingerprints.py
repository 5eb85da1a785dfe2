import datetime as dt

import polars as pl

from whyodd.columns import Hints, Schema
from whyodd.columns.fingerprints import fingerprints, row_codes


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
