import numpy as np
import pandas as pd
import pytest

from whyodd.errors import FileError
from whyodd.files import open_table, read_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "price": RNG.lognormal(4, 2, 40).round(2),
        "at": pd.date_range("2026-01-17 09:30", periods=40, freq="h").astype(str),
        "home town": RNG.choice(["New York", "Oslo", "Rio de Janeiro"], 40),
        "item count": RNG.integers(1, 9, 40),
        "size": RNG.choice(["S", "XL", ""], 40),
        "weight": RNG.normal(0, 9, 40).round(1),
    }
)


def left_aligned(table):
    rows = [table.columns, ["-" * 5] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join("".join(f"{cell:22}" for cell in row).rstrip() for row in rows)


@pytest.mark.parametrize("title", ["", "Orders of January, 2026\n\n", "# a remark\n"])
@pytest.mark.parametrize("write", [lambda table: table.to_string(index=False), left_aligned])
def test_aligned_cells_may_hold_spaces_or_be_blank(saved, write, title):
    table = read_table(saved(title + write(TABLE)))
    assert table.fill_null("").to_dicts() == TABLE.to_dict("records")


@pytest.mark.parametrize(
    ("text", "names", "last"),
    [
        ("a b c\n1 2.5 x\n10 -3 y\n100 4 z\n", ["a", "b", "c"], (100, 4, "z")),
        ("1.5 2.5\n3.5 -4.5\n5.5 6.5\n", ["x0", "x1"], (5.5, 6.5)),
        ("  1.5  2\n13.25  4\n 5.5  600\n", ["x0", "x1"], (5.5, 600)),
        (
            '"town" "n"\n"New York" 1\n"Oslo" 2\n"Los Angeles" 3\n',
            ["town", "n"],
            ("Los Angeles", 3),
        ),
        ("   a    b\n 1,5  2,5\n13,5  4,5\n 5,5  6,5\n", ["a", "b"], ("5,5", "6,5")),
        ("    a  b\n0  10  x\n1  20  y\n2  30  z\n", ["x0", "a", "b"], (2, 30, "z")),
        ("name score\nAnn 1.5\nBob 2.5\nEve 3\n", ["name", "score"], ("Eve", 3)),
    ],
)
def test_cells_set_off_by_spaces(saved, text, names, last):
    table = read_table(saved(text))
    assert (table.columns, table.row(-1), table.height) == (names, last, 3)


@pytest.mark.parametrize(
    "lines",
    [
        ["full name", "Ann Lee", "Bob Ray", "Eve Fox"],
        ["start time", "2026-01-17 18:00", "2026-01-18 19:00", "2026-01-19 20:00"],
        ["date of birth", "17 Jan 2001", "18 Feb 2002", "19 Mar 2003"],
        ["net weight", "12 kg", "7.5 kg", "100 kg"],
        ["total amount", "1 234", "12 500", "7 000"],
        ["store name", "Store 1", "Store 2", "Store 3"],
        ["phone", "555 0100", "555 0101", "555 0102"],
    ],
    ids=lambda lines: lines[0],
)
def test_one_column_with_spaces_stays_one(saved, lines):
    assert read_table(saved("\n".join(lines))).to_dict(as_series=False) == {lines[0]: lines[1:]}


def test_aligned_cells_may_all_hold_a_comma_or_a_space(saved):
    table = TABLE[["price", "item count"]].assign(name="Lee, Ann")
    assert read_table(saved(table.to_string(index=False))).to_dicts() == table.to_dict("records")


def test_spaces_pasted_from_a_web_page(saved):
    text = TABLE.to_string(index=False).replace(" ", "\u00a0")
    assert read_table(saved(text))["weight"].to_list() == TABLE["weight"].to_list()


@pytest.mark.parametrize("line", [1, 30])
def test_a_line_out_of_place_is_named_or_read_rightly(saved, line):
    lines = TABLE.to_string(index=False).splitlines()
    lines[line] = "x" * 3 + lines[line]
    try:
        table = read_table(saved("\n".join(lines)))
    except FileError as error:
        assert f"line {line + 1}" in str(error)
    else:
        assert table["weight"].to_list() == TABLE["weight"].to_list()
        assert table.width == TABLE.shape[1]


def test_lines_are_counted_and_a_short_one_is_named(saved):
    text = "a b c\n\n" + "1 2.5 3\n" * 20
    assert next(open_table(saved(text)).batches()).lines[0] == 3
    with pytest.raises(FileError, match="2 cells on line 23"):
        read_table(saved(text + "1 2\n"))
