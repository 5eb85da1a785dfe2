"""The options, in groups that several commands share."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from whyodd.detectors import METHODS


def option(metavar: str | None, help: str, *names: str, **rest: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **rest)


def _limit_threads(jobs: int | None) -> int | None:
    """Polars and PyArrow start their own threads, and read these as they are imported."""
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(jobs)
    return jobs


Names = list[str] | None
Label = Annotated[
    str | None,
    option("COLUMN", "Marks known outliers. It measures the result, and is never learned from."),
]
Normal = Annotated[str | None, option("VALUE", "The label of normal rows, if not 0, false or no.")]
Seed = Annotated[int, option("N", "Fixes every random choice.", min=0)]
FalseAlarms = Annotated[
    float | None,
    option("RATE", "The share of clean rows that may be flagged: 0.001, or as at fit."),
]
Jobs = Annotated[
    int | None,
    option(
        "N",
        "The threads to work on: by default the cores that may be used, up to 8.",
        "--jobs",
        "--n-jobs",
        min=1,
        callback=_limit_threads,
    ),
]
Report = Annotated[Path | None, option("F.html", "Write a report that works offline.")]
Verdicts = Annotated[
    list[Path] | None,
    option(
        "F", "Verdicts on rows or patterns, as CSV or Excel; or a model that has some. Repeatable."
    ),
]
Rename = Annotated[Names, option("NEW=OLD", "A column was renamed since the fit. Repeatable.")]
Without = Annotated[Names, option("COLUMN", "A column was dropped since the fit. Repeatable.")]


@dataclass(frozen=True)
class Input:
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="CSV, Excel, Parquet, JSON Lines, ARFF or a server's log; several such files, or "
            "a folder; or a database's file or URL. - is standard input.",
        ),
    ]
    table: Annotated[str | None, option("NAME", "The table or view of a database.")] = None
    query: Annotated[str | None, option("SQL", "A SELECT to read from a database.")] = None
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.")] = None
    header: Annotated[
        bool | None,
        option(None, "Whether the first row holds the names.", "--header/--no-header"),
    ] = None
    encoding: Annotated[
        str | None, option("NAME", "The encoding of text, if not Unicode or Windows-1252.")
    ] = None
    jobs: Jobs = None


@dataclass(frozen=True)
class Columns:
    """Each field is a parameter of the detectors."""

    id: Annotated[str | None, option("COLUMN", "Show this column beside each finding.")] = None
    ignore: Annotated[Names, option("COLUMN", "Never learn from this column. Repeatable.")] = None
    categorical: Annotated[Names, option("COLUMN", "Read as a category. Repeatable.")] = None
    numeric: Annotated[Names, option("COLUMN", "Read as a number. Repeatable.")] = None
    date: Annotated[Names, option("COLUMN", "Read as a date or time. Repeatable.")] = None
    missing: Annotated[Names, option("VALUE", "A further spelling of 'missing'. Repeatable.")] = (
        None
    )
    decimal: Annotated[str | None, option("CHAR", "The decimal mark: . or ,")] = None
    day_first: Annotated[
        bool | None, option(None, "The order in 01/02/2024.", "--day-first/--month-first")
    ] = None


@dataclass(frozen=True)
class Timing:
    time: Annotated[str | None, option("COLUMN", "The time of a log or of records.")] = None
    no_time: Annotated[bool, option(None, "Use no time: no log, no bursts.", "--no-time")] = False
    by: Annotated[str | None, option("COLUMN", "The machine of a log, or who acts in records.")] = (
        None
    )


@dataclass(frozen=True)
class Method:
    method: Annotated[str, option("NAME", f"One of: {', '.join(METHODS)}.")] = "default"
    settings: Annotated[
        Names,
        option("NAME=VALUE", "A setting of the method: hidden=80. Repeatable.", "--set"),
    ] = None
    seed: Seed = 0
    false_alarms: FalseAlarms = None


@dataclass(frozen=True)
class Output:
    top: Annotated[int, option("N", "How many of the oddest rows to list.", min=0)] = 10
    since: Annotated[
        str | None,
        option("DATE", "Judge only the rows from this date on, or of a last span such as 1d."),
    ] = None
    out: Annotated[
        Path | None,
        option("F", "Write each row as .csv or .parquet, or the flagged ones as .xlsx to review."),
    ] = None
    keep_columns: Annotated[
        bool, option(None, "Copy the input's cells into --out.", "--keep-columns")
    ] = False
    cells: Annotated[
        Path | None, option("F", "Write one line for each odd cell, as .csv, .parquet or .xlsx.")
    ] = None
    episodes: Annotated[
        Path | None, option("F", "Write one line for each episode, as .csv or .parquet.")
    ] = None
    machines: Annotated[
        Path | None, option("F", "Write one line for each machine of a log, worst first.")
    ] = None
    mended: Annotated[
        Path | None, option("F", "Write a copy of FILE with the sure suggestions applied.")
    ] = None
    report: Report = None
    fail_on_outliers: Annotated[
        bool, option(None, "Exit with 1 for a flagged row or an episode.", "--fail-on-outliers")
    ] = False

    @property
    def workbook(self) -> Path | None:
        return self.out if self.out and self.out.suffix.lower() == ".xlsx" else None

    @property
    def paths(self) -> list[Path | None]:
        return [self.out, self.cells, self.episodes, self.machines, self.mended, self.report]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a dataclass parameter as an option, and gather them again."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def gathered(**given: Any) -> None:
        made = {
            name: group(**{field: given.pop(field) for field in fields[name]})
            for name, group in groups.items()
        }
        command(**made, **given)

    flat = [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in parameters
        for field in (fields[parameter.name].values() if parameter.name in groups else [parameter])
    ]
    gathered.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathered.__annotations__ = {field.name: field.annotation for field in flat}
    return gathered
