"""PostgreSQL is tested under `pg_virtualenv -t env WHYODD_TEST_POSTGRES=1 pytest`."""

import datetime as dt
import os
import re
import sqlite3
import sys
import traceback
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from whyodd import Detector, FileError, read_table
from whyodd.cli import app
from whyodd.files import databases, open_table

POSTGRES = "postgresql://"  # the rest is in PGHOST, PGPASSWORD and so on


class Database:
    def __init__(self, url):
        self.url = url
        self.engine = sa.create_engine(url.replace("ql:", "ql+psycopg:"), poolclass=sa.NullPool)

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement, None, {"no_parameters": True})


@pytest.fixture
def postgres():
    if not os.environ.get("WHYODD_TEST_POSTGRES"):
        pytest.skip("no throwaway PostgreSQL server is running")
    database = Database(POSTGRES)
    database.run("drop schema if exists public, sales cascade", "create schema public")
    return database


@pytest.fixture
def sqlite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/shop.db")


@pytest.fixture
def duckdb(tmp_path):
    pytest.importorskip("duckdb_sqlalchemy")
    return Database(f"duckdb:///{tmp_path}/shop.duckdb")


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = request.getfixturevalue(request.param)
    database.run("create table notes (n integer, note text)", "insert into notes values (1, '5%')")
    return database


def run(*words, exit_code=0):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def test_a_table_gives_the_findings_of_its_csv_file(database, rng, monkeypatch):
    monkeypatch.setattr(databases, "FETCHED_ROWS", 70)
    towns = rng.choice(["Lisbon", "Bergen", "Riga"], 400)
    bills = pl.DataFrame(
        {
            "bill_id": np.arange(400) * 7 + 12345678901234567,
            "issued": np.datetime64("2026-01-01") + rng.integers(300, size=400),
            "town": towns,
            "zip": pl.Series(towns).replace({"Lisbon": "01003", "Bergen": "05003", "Riga": "1050"}),
            "price": rng.normal(70, 10, 400).round(2),
            "paid": rng.random(400) < 0.7,
        }
    )
    bills[5, "price"], bills[7, "town"], bills[9, "price"] = 7012.0, "Lisbonn", None
    bills.write_csv("bills.csv")
    cells = pl.all().cast(pl.String).str.replace(r"^([^tf].*)$", "'$1'").fill_null("null")
    values = bills.select(pl.concat_str(cells, separator=",")).to_series()
    database.run(
        "create table bills (bill_id bigint primary key, issued date, town text, zip text, "
        "price numeric(10, 2), paid boolean)",
        f"insert into bills values ({'), ('.join(values)})",
    )
    run("scan", "bills.csv", "--out", "a.parquet", "--cells", "a.csv")
    run("scan", database.url, "--table", "bills", "--out", "b.parquet", "--cells", "b.csv")
    found = pl.read_parquet("b.parquet")
    assert found["flagged"][[5, 7]].all()
    assert found.equals(pl.read_parquet("a.parquet").drop("line"))
    assert pl.read_csv("a.csv").equals(pl.read_csv("b.csv"))


@pytest.mark.parametrize("name", ['web "visits"; drop table notes', "select", "a.b", "50% :off"])
def test_a_name_is_never_taken_for_sql(database, name):
    quoted = name.replace('"', '""')
    database.run(f'create view "{quoted}" as select * from notes')
    assert read_table(database.url, table=name).rows() == [(1, "5%")]


def test_a_query_is_sent_as_it_is(database):
    query = "with a as (select * from notes) select n, ':x' as t from a where note like '5%'; -- ok"
    assert read_table(database.url, query=query).rows() == [(1, ":x")]


@pytest.mark.parametrize(
    "query",
    [
        "delete from notes returning *",
        "select 1; delete from notes",
        "with gone as (delete from notes returning *) select * from gone",
        "vacuum into 'copy.db'",
        "copy notes to 'copy.db'",
        "select nothing from notes",
    ],
)
def test_a_bad_query_changes_nothing_and_leaves_no_output(database, tmp_path, query):
    before = set(tmp_path.iterdir())
    error = run("scan", database.url, "--query", query, "--out", "o.csv", exit_code=2).stderr
    assert error.count("\n") == 1 and "one SELECT" in error
    assert len(read_table(database.url, table="notes")) == 1 and set(tmp_path.iterdir()) == before


def test_the_tables_are_listed(database):
    with pytest.raises(FileError, match=r"is a database.*--table.*Its tables: 'notes'\.$"):
        read_table(database.url)
    with pytest.raises(FileError, match=r"no table 'nodes'.*'notes'"):
        read_table(database.url, table="nodes")
    assert len(read_table(database.url, table="NOTES")) == 1


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_a_file_is_known_by_its_content_and_is_never_made_or_replaced(request, tmp_path, dialect):
    database = request.getfixturevalue(dialect)
    database.run("create table notes as select 1 as n")
    [path] = tmp_path.iterdir()
    path = path.rename(tmp_path / "a #1?.csv")
    assert read_table(path, table="notes").rows() == [(1,)]
    with pytest.raises(FileError, match="No such file"):
        read_table(database.url, table="notes")
    assert list(tmp_path.iterdir()) == [path]
    path = path.rename(tmp_path / "a.csv")
    url = f"{dialect}:///{path}"
    assert "is an input" in run("scan", url, "--out", str(path), exit_code=2).stderr


def test_sqlite_may_hold_anything_in_any_column(sqlite, monkeypatch):
    monkeypatch.setattr(databases, "FETCHED_ROWS", 2)
    sqlite.run(
        "create table t (n integer, day date, at datetime, ok boolean, late real)",
        "insert into t values (1, '2026-01-17', 1767225600, 1, null), (2, 'soon', null, 0, null)",
        "insert into t values ('many', null, null, 1, 2.5), (9007199254740993, null, null, 1, 3)",
    )
    table = read_table(sqlite.url, table="t")
    assert table["n"].to_list() == ["1", "2", "many", "9007199254740993"]
    assert table.row(0)[1:] == ("2026-01-17", dt.datetime(2026, 1, 1), True, None)
    assert table["late"].to_list() == [None, None, 2.5, 3.0]


def test_the_primary_key_is_the_id_unless_it_is_a_time(tmp_path, rng):
    with sqlite3.connect(path := tmp_path / "shop.db") as connection:
        connection.execute("create table parts (part integer primary key, weight real)")
        rows = zip(rng.choice(10**6, 50, replace=False).tolist(), rng.random(50), strict=True)
        connection.executemany("insert into parts values (?, ?)", rows)
        connection.execute("create table log (seen text primary key, weight real)")
        connection.execute("insert into log values ('2026-01-17 10:00', 1)")
    assert "id (not learned from)  part" in run("scan", str(path), "--table", "parts").stdout
    assert "not learned" not in run("scan", str(path), "--table=parts", "--numeric=part").stdout
    assert open_table(path, table="log").reading.primary_key is None


def test_the_documented_query_finds_orphans(sqlite, rng):
    page = (Path(__file__).parents[2] / "docs" / "sources.md").read_text()
    query = re.search(r'--query "(\s+select orders[^"]*)"', page)[1]
    customers = rng.integers(40, size=900)
    customers[[30, 600]] = 77, 78
    rows = zip(
        range(900), customers.tolist(), rng.normal(70, 9, 900).round(2).tolist(), strict=True
    )
    sqlite.run(
        "create table customers (id integer, name text)",
        f"insert into customers values {', '.join(str((n, f'Firm {n}')) for n in range(40))}",
        "create table orders (id integer, customer_id integer, total real)",
        f"insert into orders values {', '.join(map(str, rows))}",
    )
    table = read_table(sqlite.url, query=query)
    found = Detector().fit(table).explain(table)[[30, 600]]
    assert found["flagged"].all() and found["reason"].str.contains("customer is blank").all()


def test_postgres_values_stay_exact(postgres, monkeypatch):
    monkeypatch.setattr(databases, "FETCHED_ROWS", 1)
    postgres.run(
        "create schema sales",
        "create table sales.t (id numeric, price numeric, at timestamptz, u uuid, j jsonb, i inet)",
        "insert into sales.t values (12345678901234567890123, 0.1, '2026-01-17 10:00+05:30', "
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{\"a\": 1}', '10.0.0.1')",
        "insert into sales.t values (7, 1234567.125), (8, null)",
    )
    table = read_table(POSTGRES, table="sales.t")
    assert table["id"].to_list() == [12345678901234567890123, 7, 8]
    assert table["price"].to_list() == [Decimal("0.1"), Decimal("1234567.125"), None]
    assert table[0, "at"] == dt.datetime(2026, 1, 17, 4, 30, tzinfo=dt.UTC)
    assert table.row(0)[3:] == ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", '{"a": 1}', "10.0.0.1")


def test_a_postgres_function_cannot_write(postgres):
    postgres.run("create sequence numbers")
    with pytest.raises(FileError, match="read-only transaction"):
        read_table(POSTGRES, query="select nextval('numbers')")


def test_a_connection_lost_halfway_leaves_no_output(postgres, tmp_path):
    hang_up = "case when n = 12000 then pg_terminate_backend(pg_backend_pid()) end"
    query = f"select n, {hang_up} as lost from generate_series(1, 20000) as n"
    result = run("scan", POSTGRES, "--query", query, "--out", f"{tmp_path}/o.csv", exit_code=2)
    assert result.stderr.count("\n") == 1 and "broke off" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_password_is_in_no_output(postgres, tmp_path, monkeypatch):
    postgres.run("create table t as select n % 7 as a, n % 5 as b from generate_series(1, 99) as n")
    monkeypatch.chdir(tmp_path)
    password = os.environ["PGPASSWORD"]
    monkeypatch.delenv("PGPASSWORD")
    url = f"postgres://{os.environ['PGUSER']}:{password}@{os.environ['PGHOST']}"
    said = run("scan", url, "--table", "t", "--report", "r.html", "--out", "o.csv").output
    said += run("fit", url, "--table", "t", "--model", "m").output
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert password not in said and password.encode() not in written
    assert "authentication failed" in refusal(url.replace(password, "sesame"))


def refusal(source):
    with pytest.raises(ValueError) as caught:
        read_table(source, table="t")
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.mark.parametrize(
    "source",
    [
        "postgresql://ann:open@sesame@/shop",
        "postgresql://ann:sesame/shop",
        "postgresql:/ann:sesame@/shop",
        "postgresql//ann:sesame@/shop",
        "jdbc:postgresql:///shop?password=sesame",
        "nosuch://ann:sesame@/shop",
        "dbname=shop password=sesame",
        ["a.csv", "postgresql://ann:sesame@/shop"],
    ],
)
def test_a_malformed_address_gives_no_password_away(source):
    assert refusal(source)


def test_a_url_in_place_of_a_table_gives_no_password_away():
    with pytest.raises(ValueError, match=r"'postgresql:\*\*\*@/shop' is a name"):
        Detector().fit("postgresql://ann:sesame@/shop")


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert 'pip install "whyodd[postgres]"' in refusal("postgresql://ann:sesame@/shop")


def test_a_plain_file_has_no_tables(saved):
    assert "is no database" in refusal(saved("a,b\n1,2\n"))
