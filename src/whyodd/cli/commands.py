"""What each command takes. The work itself is in `jobs`, which is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from whyodd.cli.options import (
    Columns,
    FalseAlarms,
    Input,
    Label,
    Method,
    Names,
    Normal,
    Output,
    Rename,
    Report,
    Seed,
    Timing,
    Verdicts,
    Without,
    option,
    with_groups,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"]},
)


@contextmanager
def _jobs() -> Iterator[ModuleType]:
    from whyodd.cli.messages import attended

    with attended():
        from whyodd.cli import jobs

        yield jobs


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"whyodd {version('whyodd')}")
        raise typer.Exit


@app.callback()
def whyodd(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the odd rows of a table, and learn why they are odd."""


@app.command()
def demo(report: Report = Path("whyodd-demo.html"), seed: Seed = 0) -> None:
    """Scan a generated table, and write its report."""
    with _jobs() as jobs:
        jobs.demo(report, seed)


@app.command()
@with_groups
def scan(
    input: Input,
    output: Output,
    columns: Columns,
    timing: Timing,
    method: Method,
    label: Label = None,
    normal: Normal = None,
    verdicts: Verdicts = None,
) -> None:
    """Learn what is normal in FILE, and list the rows that are not."""
    with _jobs() as jobs:
        jobs.scan(input, output, columns, timing, method, label, normal, verdicts or [])


@app.command()
@with_groups
def fit(
    input: Input,
    model: Annotated[Path, option("M", "The model file to write.")],
    columns: Columns,
    timing: Timing,
    method: Method,
    label: Label = None,
    trusted: Annotated[bool, option(None, "Every row is known to be normal.", "--trusted")] = False,
    verdicts: Verdicts = None,
) -> None:
    """Learn what is normal in FILE, and save the model."""
    with _jobs() as jobs:
        jobs.fit(input, model, columns, timing, method, label, trusted, verdicts or [])


@app.command()
@with_groups
def score(
    input: Input,
    model: Annotated[Path, option("M", "A model file that fit wrote.")],
    output: Output,
    false_alarms: FalseAlarms = None,
    rename: Rename = None,
    without: Without = None,
    label: Label = None,
    normal: Normal = None,
) -> None:
    """List the rows of FILE that are odd to a saved model."""
    with _jobs() as jobs:
        jobs.score(input, model, output, false_alarms, rename or [], without or [], label, normal)


@app.command()
@with_groups
def review(
    input: Input,
    model: Annotated[Path, option("M", "The model file to update.")],
    verdicts: Annotated[
        list[Path], option("F", "Verdicts on rows or patterns, as CSV or Excel. Repeatable.")
    ],
    rename: Rename = None,
    without: Without = None,
) -> None:
    """Teach a saved model which findings in FILE are problems, and which are fine."""
    with _jobs() as jobs:
        jobs.review(input, model, verdicts, rename or [], without or [])


@app.command()
@with_groups
def mend(
    input: Input,
    cells: Annotated[Path, option("F", "What --cells wrote, with apply and suggested edited.")],
    out: Annotated[Path, option("G", "The copy: .csv, .parquet, or .xlsx if FILE is one.")],
    rename: Rename = None,
) -> None:
    """Write a copy of FILE with the suggestions that you chose applied."""
    with _jobs() as jobs:
        jobs.mend(input, cells, out, rename or [])


@app.command()
@with_groups
def compare(
    input: Input,
    label: Label,
    columns: Columns,
    normal: Normal = None,
    methods: Annotated[
        Names, option("NAME", "Compare only this method. Repeatable.", "--method")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, option("F", "Write the results, as .csv or .parquet.")] = None,
    report: Report = None,
) -> None:
    """Measure every method on a labelled FILE, side by side."""
    with _jobs() as jobs:
        jobs.compare(input, label, columns, normal, methods or [], seed, out, report)
