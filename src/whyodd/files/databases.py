"""A table or a query of any database that SQLAlchemy knows, read in batches and never changed."""

import datetime as dt
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
import pyarrow as pa
import sqlalchemy as sa

from whyodd.errors import FileError
from whyodd.files.arrow import series_from_arrow
from whyodd.files.batches import Batch, Reading
from whyodd.files.names import column_names

FETCHED_ROWS = 5000
MOST_LISTED = 200  # tables
_EXTRAS = {"postgresql": "postgres", "duckdb": "duckdb"}
_READ_ONLY = {
    "sqlite": ["PRAGMA query_only = ON"],
    # Without the second, a long table would start wherever another reader happens to be.
    "postgresql": ["SET TRANSACTION READ ONLY", "SET LOCAL synchronize_seqscans = off"],
    "mysql": ["SET TRANSACTION READ ONLY"],
    "mariadb": ["SET TRANSACTION READ ONLY"],
    "oracle": ["SET TRANSACTION READ ONLY"],
}
_PLAIN_TYPES = str, int, float, Decimal, bytes, dt.date, dt.time, dt.timedelta


def parse_url(text: str) -> sa.URL:
    """No message repeats the text, since a password may be anywhere in a URL that is malformed."""
    try:
        url = sa.make_url(re.sub(r"^postgres(?=[:+])", "postgresql", text))
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or text.count("@") > 1 + (url.username or "").count("@"):
        raise FileError(
            "Cannot make out the database's URL. Write it as postgresql://user@host:5432/name. "
            "Put the password in PGPASSWORD, or write an @ in it as %40."
        )
    return url


def file_url(dialect: str, path: Path) -> sa.URL:
    return sa.URL.create(dialect, database=str(path))


def file_of(url: sa.URL) -> Path | None:
    """The file of a database that is one."""
    is_file = url.get_backend_name() in ("sqlite", "duckdb") and url.database
    return Path(str(url.database)).expanduser() if is_file else None


def name_of(url: sa.URL) -> str:
    """For messages and reports, so without the user, the password or the host."""
    return Path(url.database or "").name or url.get_backend_name()


def read_database(url: sa.URL, reading: Reading) -> Iterator[Batch]:
    if reading.table is not None and reading.query is not None:
        raise FileError("--table and --query (table= and query=) both say what to read. Keep one.")
    name = name_of(url)
    with _blamed(url, f"Cannot open {name}", "Check where it is, and the login"):
        connection = _engine(url).connect()
    # Nothing is ever committed: closing the connection rolls its transaction back.
    with _blamed(url, f"Cannot read {name}", "Check the table, or give one SELECT"), connection:
        for statement in _READ_ONLY.get(url.get_backend_name(), ()):
            connection.exec_driver_sql(statement)
        result, declared, key = _selected(connection, reading, name)
        names = column_names(list(result.keys()))
        while rows := _fetched(url, result):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            frame = pl.DataFrame(
                [_series(name, cells, declared.get(name)) for name, cells in columns]
            )
            if key in names and not _holds_times(frame[str(key)]):
                reading.primary_key = key
            yield Batch(frame)


def _engine(url: sa.URL) -> sa.Engine:
    dialect, options = url.get_backend_name(), {}
    if path := file_of(url):
        path.open("rb").close()  # a driver would say less, or make a new file
        url = url.set(database=str(path))
    if dialect == "sqlite" and path:
        url = url.set(database=f"file:{quote(str(path))}", query={"mode": "ro", "uri": "true"})
    elif dialect == "duckdb" and path:
        options = {"read_only": True}
    elif url.drivername == "postgresql":
        url = url.set(drivername="postgresql+psycopg")
    try:
        return sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError):
        remedy = "SQLAlchemy's dialect for it, or name a file"
        if dialect in _EXTRAS:
            remedy = f'it with: pip install "whyodd[{_EXTRAS[dialect]}]"'
        raise FileError(f"There is no driver for {dialect}. Install {remedy}.") from None


def _selected(
    connection: sa.Connection, reading: Reading, name: str
) -> tuple[sa.CursorResult, dict[str, Any], str | None]:
    """The rows as the driver gives them. Of a table, also its declared types and its key."""
    streamed = {"yield_per": FETCHED_ROWS}
    if reading.query is not None:
        # As a subquery it can only select, whatever the database.
        query = re.sub(r";(?:\s|--.*)*$", "", reading.query)
        sql = f"SELECT * FROM (\n{query}\n) query_rows"
        return connection.exec_driver_sql(sql, None, streamed | {"no_parameters": True}), {}, None
    inspector = sa.inspect(connection)
    schema, table = _find_table(inspector, reading.table, name)
    declared = {column["name"]: column["type"] for column in inspector.get_columns(table, schema)}
    key = inspector.get_pk_constraint(table, schema)["constrained_columns"]
    # With no types given, SQLAlchemy converts nothing, so a wrong date in SQLite stays readable.
    select = sa.select(sa.text("*")).select_from(sa.table(table, schema=schema))
    result = connection.execute(select, execution_options=streamed)
    return result, declared, key[0] if len(key) == 1 else None


def _find_table(inspector: sa.Inspector, wanted: str | None, name: str) -> tuple[str | None, str]:
    """Its schema and its name. A table outside the default schema is called schema.table."""
    tables: dict[str, tuple[str | None, str]] = {}
    default = inspector.default_schema_name or ""
    wanted = wanted and wanted.removeprefix(f"{default}.")
    for schema in [None, *inspector.get_schema_names()]:
        short = schema and schema.rpartition(".")[2]  # DuckDB puts its catalog in front
        if short in (default, "information_schema"):
            continue
        found = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        with suppress(NotImplementedError):
            found += inspector.get_materialized_view_names(schema)
        tables |= {
            f"{short}.{table}" if short else table: (schema, table) for table in sorted(found)
        }
        if wanted in tables:  # a warehouse may have very many more schemas
            return tables[wanted]
    alike = [table for table in tables if table.casefold() == (wanted or "").casefold()]
    if len(alike) == 1:
        return tables[alike[0]]
    listed = ", ".join(map(repr, list(tables)[:MOST_LISTED])) or "none"
    more = f" and {len(tables) - MOST_LISTED:,} more" if len(tables) > MOST_LISTED else ""
    problem = "is a database" if wanted is None else f"has no table {wanted!r}"
    raise FileError(
        f"{name} {problem}. Give --table (table=) or --query (query=). Its tables: {listed}{more}."
    )


def _fetched(url: sa.URL, result: sa.CursorResult) -> Sequence[Any]:
    with _blamed(url, f"Reading {name_of(url)} broke off", "Nothing was written"):
        return result.fetchmany(FETCHED_ROWS)


def _series(name: str, cells: tuple, declared: Any) -> pl.Series:
    """In the type that the cells share. Where they share none, as SQLite allows, they are text."""
    first = next((cell for cell in cells if cell is not None), None)
    if first is None:
        return pl.Series(name, cells)
    try:
        if not isinstance(first, _PLAIN_TYPES) or (isinstance(first, dt.time) and first.tzinfo):
            raise TypeError
        series = series_from_arrow(name, pa.array(cells))
    except (pa.ArrowException, TypeError, OverflowError):
        return pl.Series(name, list(map(_as_text, cells)), pl.String)
    if series.dtype.is_integer():  # SQLite has no types of its own for these
        if isinstance(declared, sa.Boolean) and series.is_between(0, 1).all():
            return series.cast(pl.Boolean)
        if isinstance(declared, sa.Date | sa.DateTime) and series.is_between(1e8, 1e10).all():
            return pl.from_epoch(series)
    return series


def _as_text(cell: object) -> str | None:
    if isinstance(cell, dict | list):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return None if cell is None else str(cell)


def _holds_times(key: pl.Series) -> bool:
    """A log's key is its time, which is learned from, unlike an id."""
    is_named = re.search(r"(?i)(?:^|_)(?:ts|time|timestamp|date|day|year|month)$", key.name)
    return key.dtype.is_temporal() or bool(is_named or re.match(r"\d{4}-\d\d-\d\d", str(key[0])))


@contextmanager
def _blamed(url: sa.URL, problem: str, remedy: str) -> Iterator[None]:
    """One message for whatever a driver raises, with no password in it or in its traceback."""
    try:
        yield
    except (FileError, MemoryError):
        raise
    except Exception as error:  # each driver has its own classes
        cause = getattr(error, "strerror", None) or str(getattr(error, "orig", None) or error)
        secrets = [url.password, *url.normalized_query.get("password", ()), os.getenv("PGPASSWORD")]
        for secret in filter(None, secrets):
            cause = cause.replace(str(secret), "***")
        cause = " ".join(cause.strip().partition("\n")[0].split())[:300].rstrip(".")
        raise FileError(f"{problem}: {cause}. {remedy}.") from None
