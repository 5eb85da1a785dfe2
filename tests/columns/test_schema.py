import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from whyodd.columns import Schema, State, as_frame, read_labels
from whyodd.errors import ColumnError
from whyodd.files import read_table
from whyodd.saved import format


@pytest.fixture(scope="module")
def orders():
    rng, rows = np.random.default_rng(0), 200
    return pl.DataFrame(
        {
            "id": [f"secret-{n}" for n in range(rows)],
            "day": [dt.date(2026, 1, int(day)) for day in rng.integers(1, 32, rows)],
            "at": [dt.time(int(hour), 30) for hour in rng.integers(0, 24, rows)],
            "amount": [None, *rng.lognormal(5, 1, rows - 1).round(2).tolist()],
            "items": [*rng.integers(1, 9, rows - 1).tolist(), None],
            "city": [*rng.choice(["Zürich", "São Paulo", "None"], rows - 1), "Secretville"],
            "paid": rng.random(rows) < 0.7,
            "land": "NO",
            "remark": [f"secret remark {n}" for n in range(rows)],
        }
    )


def assert_same(cells, expected):
    np.testing.assert_array_equal(cells.values, expected.values)
    np.testing.assert_array_equal(cells.states, expected.states)


def save_european(table, path):
    formats = {"date_format": "%d.%m.%Y", "time_format": "%H:%M"}
    text = table.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n", **formats)
    path.write_bytes(text.encode("cp1252"))


def save_arff(table, path):
    kinds = {"amount": "real", "items": "integer", "paid": "{true,false}"}
    header = "".join(f"@attribute {name} {kinds.get(name, 'string')}\n" for name in table.columns)
    rows = table.cast({"paid": pl.String}).write_csv(
        include_header=False, null_value="?", quote_style="non_numeric"
    )
    path.write_bytes(f"@relation orders\n{header}@data\n{rows}".encode())


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.write_csv,
        pl.DataFrame.write_parquet,
        pl.DataFrame.write_ndjson,
        pl.DataFrame.write_excel,
        save_european,
        save_arff,
        lambda table, _: table.to_pandas(),
        lambda table, _: table.to_pandas().astype(object),
        lambda table, _: table.to_pandas().convert_dtypes(),
        lambda table, _: table.to_pandas(use_pyarrow_extension_array=True),
        lambda table, _: table.to_arrow(),
        lambda table, _: table.lazy(),
        lambda table, _: table.to_dicts(),
    ],
)
def test_one_table_in_every_form_gives_the_same_cells(orders, tmp_path, convert):
    path = tmp_path / "orders.xlsx"  # the content decides the format
    converted = convert(orders, path)
    other = read_table(path) if path.exists() else as_frame(converted)
    schema, refitted = Schema.infer(orders), Schema.infer(other)
    assert [c.kind for c in refitted.columns] == [c.kind for c in schema.columns]
    assert_same(schema.parse(other), schema.parse(orders))
    assert_same(refitted.parse(other), schema.parse(orders))
    assert_same(refitted.parse(orders), schema.parse(orders))


def test_a_saved_schema_holds_no_id_text_or_rare_level(orders):
    saved = json.dumps(format.write(Schema.infer(orders)))
    assert "secret" not in saved.lower()
    assert "Paulo" in saved


def test_columns_match_by_name(orders):
    schema = Schema.infer(orders)
    other = orders.select(*reversed(orders.columns), new=1).drop("remark", "id")
    assert_same(schema.parse(other), schema.parse(orders))
    assert len(schema.parse(orders.clear())) == 0


TEXTS = ["", "a", "A ", "7", "2.5", "$3", "n/a", "inf", "2026-01-17", "13/01/2026", "18:00", "yes"]
CELLS = [
    st.floats(),
    st.sampled_from([0.0, 0.0, 0.0, 1e300, -1e308, 5e-324]),
    st.integers(-(2**63), 2**63 - 1),
    st.booleans(),
    st.dates(),
    st.datetimes(),
    st.times(),
    st.text(max_size=3),
    st.sampled_from(TEXTS),
    *(st.sampled_from([text] * 9 + TEXTS[:4]) for text in TEXTS[3:]),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(10, 24))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    columns = [draw(st.lists(kind | st.none(), min_size=rows, max_size=rows)) for kind in kinds]
    return pl.DataFrame({f"c{index}": cells for index, cells in enumerate(columns)})


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=100)
@given(tables(), tables())
def test_any_table_gives_bounded_cells_that_depend_only_on_their_row(table, other):
    try:
        schema = Schema.infer(table)
    except ColumnError:
        assume(False)
    loaded = format.read(json.loads(json.dumps(format.write(schema), allow_nan=False)), Schema)
    assert loaded == schema

    # `other` has the same names but any dtypes, as a changed export might.
    for frame in (table, other) if other.width >= table.width else (table,):
        cells = schema.parse(frame)
        has_value = np.isin(cells.states, [State.OK, State.NEW, State.CHANGED])
        assert np.array_equal(np.abs(cells.values) <= 1e12, has_value)
        assert_same(loaded.parse(frame.reverse()), cells.take(slice(None, None, -1)))
        assert_same(loaded.parse(frame[3]), cells.take([3]))
        for column, values in zip(schema.used, cells.values, strict=True):
            assert all(map(column.format, values))


@pytest.mark.parametrize(
    ("cells", "normal"),
    [
        ([0, 0, 4096], None),
        ([0.0, 0.0, 1.0], None),
        ([False, False, True], None),
        (["No", "no", "yes"], None),
        (pl.Series(["0", "0", "96"], dtype=pl.Enum(["0", "96"])), None),
        (["Good", "good", "bad"], "good"),
        ([1, 1, -1], "1"),
    ],
)
def test_labels(cells, normal):
    assert read_labels(pl.Series(cells), normal).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("cells", "normal", "message"),
    [(["good", "bad"], None, "--normal"), (["a"], "b", "no 'b'"), ([0, None], None, "blank in 1")],
)
def test_unusable_labels(cells, normal, message):
    with pytest.raises(ColumnError, match=message):
        read_labels(pl.Series(cells), normal)
