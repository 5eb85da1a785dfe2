import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from whyodd.engine.tables import Table
from whyodd.errors import FileError
from whyodd.files import open_table, read_table, streams

TEXT = "city,rooms,rent\nZürich,2,1800.5\nSão Paulo,3,950.25\nTromsø,1,700.0\n"
ROWS = [("Zürich", 2, 1800.5), ("São Paulo", 3, 950.25), ("Tromsø", 1, 700.0)]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def lines_of(source):
    return np.concatenate([batch.lines for batch in source.batches()]).tolist()


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.replace(",", separator) for separator in (",", ";", "\t", "|")),
        *(TEXT.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n\n", "\n  \n")),
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(TEXT.encode(), mtime=0),
        *(bz2.compress(TEXT.encode(), level) for level in (1, 5, 9)),
        zipped({"rents/table.csv": TEXT, "__MACOSX/rents/._table.csv": "x", "README.txt": "x"}),
        TEXT.rstrip(),
        "Rents in 2026\n\n" + TEXT,
        "Rents,,\nExported,2026-01-31,\n,,\n" + TEXT,
        "sep=,\n" + TEXT,
        "# made by hand, in haste, at night, alone\n" + TEXT + "# the end\n",
    ],
)
def test_one_table_saved_in_many_ways(saved, content):
    table = read_table(saved(content))
    assert table.columns == ["city", "rooms", "rent"]
    assert table.rows() == ROWS


@pytest.mark.parametrize("word", ["£", "€", "°", "Peña ", "Größe "])
def test_a_windows_export_is_read_as_such_with_a_note(saved, caplog, word):
    cells = [f"{word}{number}.50" for number in range(300)]
    text = "qty,total\r\n" + "".join(f"1,{cell}\r\n" for cell in cells)
    assert read_table(saved(text.encode("cp1252")))["total"].to_list() == cells
    [record] = caplog.records
    assert record.name == "whyodd"
    assert "Windows-1252; --encoding" in record.message


@pytest.mark.parametrize(
    ("city", "written", "given"),
    [
        ("Москва", "cp1251", "windows-1251"),
        ("東京", "cp932", "shift_jis"),
        ("Łódź", "cp1250", "cp1250"),
        ("Łódź", "utf-8-sig", "UTF8"),
        ("Łódź", "utf-8", None),
    ],
)
def test_a_named_encoding_or_unicode_needs_no_note(saved, caplog, city, written, given):
    table = read_table(saved(f"city,n\n{city},1\n".encode(written)), encoding=given)
    assert table.to_dicts() == [{"city": city, "n": 1}]
    assert not caplog.records


@pytest.mark.parametrize("given", ["utf-8", "utf-16", "klingon", "hex"])
def test_a_wrong_encoding_names_the_option(saved, given):
    with pytest.raises(FileError, match="--encoding"):
        read_table(saved(TEXT.encode("cp1252")), encoding=given)


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("weight\n70,5\n68,25\n71,0\n", ["70,5", "68,25", "71,0"]),
        ("amount\n1.200,50 €\n7,00 €\n", ["1.200,50 €", "7,00 €"]),
        ("amount\n1,200\n3,400\n1,000,000\n", ["1,200", "3,400", "1,000,000"]),
        ("70,5\n68\n71,5\n", ["70,5", "68", "71,5"]),
        ("70,05\n68,20\n", ["70,05", "68,20"]),
    ],
)
def test_one_column_of_numbers_with_commas(saved, content, cells):
    table = read_table(saved(content))
    assert (table.width, table[:, 0].to_list()) == (1, cells)


def test_bare_pairs_are_two_columns_with_a_note(saved, caplog):
    assert read_table(saved("70,5\n68,2\n")).rows() == [(70, 5), (68, 2)]
    assert "If it is one number" in caplog.text


@pytest.mark.parametrize("before", [0, 200])
@pytest.mark.parametrize("other", ["t", '5" nail'])
def test_a_long_quoted_cell(saved, before, other):
    cell, limit = "x" * 140_000 + ', "k"\nmore', csv.field_size_limit()
    body, quoted = f"1,2,{other}\n", cell.replace('"', '""')
    table = read_table(saved(f'a,b,c\n{body * before}1,2,"{quoted}"\n{body * 200}'))
    assert (table.height, table[before, "c"]) == (before + 201, cell)
    assert csv.field_size_limit() == limit


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    source = open_table("-")
    assert Table(source).whole().rows() == ROWS


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["1", "-20", "0"], pl.Int64),
        (["1", "2.5", "1e-05"], pl.Float64),
        (["007", "12", "13"], pl.String),
        (["1.234", "987", "12.500"], pl.String),
        (["12345678901234567890", "1", "2"], pl.String),
        (["+4712345678", "1", "2"], pl.String),
        (["1", "2", "n/a"], pl.String),
    ],
)
def test_numbers_are_typed_only_where_nothing_is_lost(saved, cells, dtype):
    assert read_table(saved("\n".join(["value", *cells]))).dtypes == [dtype]


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        ("1,a,2.5\n2,b,3.5\n3,a,?\n", ["x0", "x1", "x2"], 3),
        ("?,a,2.5\n2,b,3.5\n3,a,1\n", ["x0", "x1", "x2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["x0", "x1"], 2),
        ("red,big\nblue,big\nred,small\n", ["x0", "x1"], 3),
        ("colour,size\nblue,big\nred,small\n", ["colour", "size"], 2),
        ("land,2016,2017\nNO,5.5,6\nSE,7,8\n", ["land", "2016", "2017"], 2),
        ("0,1\n0.5,0.25\n0.75,0.5\n", ["0", "1"], 2),
        (",a\n0,5\n1,6\n", ["x0", "a"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("a,,b\n1,,3\n4,,6\n", ["a", "b"], 2),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], 2),
    ],
)
def test_headers(saved, content, names, height):
    table = read_table(saved(content))
    assert (table.columns, table.height) == (names, height)


def test_the_header_can_be_overruled(saved):
    assert read_table(saved(TEXT), header=False).height == 4
    assert read_table(saved("7,3\n5,4\n6,5\n"), header=True).columns == ["7", "3"]


def test_lines_count_titles_empty_rows_and_quoted_breaks(saved):
    source = open_table(saved('Title\n\nnote,n\n"two\nlines",1\n\n,\nplain,2\n"a,\n\nb",3\nz,4\n'))
    assert lines_of(source) == [4, 8, 9, 12]
    assert source.reading.notes == ["Skipped 1 title row above the table.", "Skipped 2 empty rows."]


def test_stray_quotes_shift_nothing(saved):
    table = read_table(saved('item,n\n5" nail,1\n"Big" Ben,2\n7" nail,3\n'))
    assert table.rows() == [('5" nail', 1), ("Big Ben", 2), ('7" nail', 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("a,b,c\n", "no rows of data"),
        (TEXT + "Oslo,2\nRome,1,5\n", "2 cells on line 5"),
        (TEXT + "Oslo,2,3,4\n", "4 cells on line 5"),
        (TEXT + "Oslo,2\nRome,1,5,6\n", "2 cells on line 5"),
        (TEXT + "Osl", "1 cell on line 5"),
        (TEXT + '"Oslo, Norway",2\n', "2 cells on line 5"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "2 names on line 1"),
        (TEXT + 'Oslo,2,"3\nRome,1,5\n', "quote on line 5"),
        (TEXT + '"Oslo,2,3\n"Rome",1,5\n', "quote on line 5"),
        (gzip.compress(TEXT.encode() * 50, mtime=0)[:-12], "cut short"),
        (zipped({"a.csv": TEXT, "b.csv": TEXT}), "2 files .'a.csv', 'b.csv'"),
        (zipped({}), "0 files"),
        (random.Random(0).randbytes(2000), "known format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_files_get_one_message(saved, content, message):
    with pytest.raises(FileError, match=message):
        read_table(saved(content))


@settings(
    derandomize=True,
    deadline=None,
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    cells=st.lists(st.text('ab ,;"\né#', max_size=6), min_size=1, max_size=12),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([1, 20, 10_000]),
)
def test_any_text_comes_back_with_its_line(saved, monkeypatch, cells, quoting, block):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", block)
    text = io.StringIO()
    writer = csv.writer(text, quoting=quoting)
    writer.writerow(["before", "cell", "after"])
    lines = []
    for cell in cells:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([1, cell, 2])

    source = open_table(saved(text.getvalue()), header=True)
    found = Table(source).whole()["cell"].fill_null("")
    assert [cell.strip(" ") for cell in found] == [cell.strip(" ") for cell in cells]
    assert lines_of(source) == lines


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, gzip.compress])
def test_every_stream_of_a_compressed_file_is_read_or_refused(saved, compress):
    first, second = compress(TEXT.encode()), compress(b"Oslo,2,3\n" * 50)
    assert len(read_table(saved(first + second + b"\0" * 4))) == 53
    for place in (0, len(second) // 2):
        damaged = second[:place] + bytes([second[place] ^ 0xFF]) + second[place + 1 :]
        for rest in (damaged, second[: place + 3]):
            with pytest.raises(FileError, match="damaged or cut short"):
                read_table(saved(first + rest))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("note", ["Ann\x19s \x1ccafé\x1d", "\x1b[1mbold\x1b[0m", "a\x1fb\x0cc"])
def test_control_codes_in_text_do_not_make_a_file_binary(saved, note, encoding):
    table = read_table(saved(("n,note\n" + f"1,{note}\n" * 300).encode(encoding)))
    assert table.rows() == [(1, note)] * 300
