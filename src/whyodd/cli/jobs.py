"""What each command does. Files are written before results are printed, as a pipe may close."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import combinations, filterfalse
from pathlib import Path

import polars as pl
import typer

from whyodd.cli import reviewing, terminal
from whyodd.cli.demo import LABEL, staff
from whyodd.cli.messages import working
from whyodd.cli.options import Columns, Input, Method, Output, Timing
from whyodd.cli.settings import (
    Recipe,
    checked_rate,
    given,
    make_recipe,
    renames,
    timing_of,
    with_primary_key,
)
from whyodd.columns import find_column, read_labels
from whyodd.engine import fitting
from whyodd.engine.copies import write_copy
from whyodd.engine.logs import infer_schema
from whyodd.engine.matching import Changes
from whyodd.engine.mending import as_changes, chosen_changes
from whyodd.engine.model import Model
from whyodd.engine.scan import Sink, scan_table
from whyodd.engine.since import EarlierRows, find_since
from whyodd.engine.tables import Rows, Slice, Table
from whyodd.errors import FileError, WhyoddError
from whyodd.files import TableWriter, check_output, open_table
from whyodd.files.locks import locked
from whyodd.files.reading import files_of
from whyodd.files.writing import is_workbook
from whyodd.report.wording import counted
from whyodd.saved import load_model, save_model
from whyodd.settings import seed_of

REPORT_SUFFIXES = (".html", ".htm")

log = logging.getLogger("whyodd")


def demo(report: Path, seed: int) -> None:
    output = Output(report=report)
    _check_report(report)
    check_output(report)
    recipe = make_recipe(Method(seed=seed), Columns(), label=LABEL)
    _scan(Table(staff(seed), "Generated staff table"), recipe, output, None)


def scan(
    input: Input,
    output: Output,
    columns: Columns,
    timing: Timing,
    method: Method,
    label: str | None,
    normal: str | None,
    verdicts: list[Path],
) -> None:
    _check_options(output, label, normal)
    recipe = make_recipe(method, columns, label=label, n_jobs=input.jobs, **timing_of(timing))
    table = _open(input, output.paths, *verdicts, copy=output.mended)
    recipe = with_primary_key(recipe, table.source.reading.primary_key)
    _scan(table, recipe, output, normal, verdicts)


def fit(
    input: Input,
    model: Path,
    columns: Columns,
    timing: Timing,
    method: Method,
    label: str | None,
    trusted: bool,
    verdicts: list[Path],
) -> None:
    recipe = make_recipe(
        method, columns, label=label, trusted=trusted, n_jobs=input.jobs, **timing_of(timing)
    )
    table = _open(input, [model], *filterfalse(reviewing.is_model, verdicts))
    recipe = with_primary_key(recipe, table.source.reading.primary_key)
    fitted = _fit(table, recipe, table.sample(method.seed))
    with locked(model):  # the verdicts may be those of this very file, which a review may hold
        fitted = _reviewed(fitted, table, verdicts)
        save_model(fitted, model)
    terminal.show_fit(table, fitted, model)


def score(
    input: Input,
    model: Path,
    output: Output,
    false_alarms: float | None,
    rename: list[str],
    without: list[str],
    label: str | None,
    normal: str | None,
) -> None:
    _check_options(output, label, normal)
    fitted = load_model(model)
    changes = Changes(renames(rename), without, label or fitted.parameters["label"])
    fitted = fitted.for_use(checked_rate(false_alarms), changes, input.jobs)
    table = _open(input, output.paths, model, copy=output.mended)
    if output.since is not None:
        time = fitted.parameters.get("time")
        since = find_since(
            fitted.match(table), fitted.schema, output.since, time, changes.dropped(fitted.schema)
        )
        fitted = replace(fitted, changes=replace(changes, since=since))
    _judge(table, fitted, None, output, label, normal)


def review(
    input: Input, model: Path, verdicts: list[Path], rename: list[str], without: list[str]
) -> None:
    if not model.is_file():
        load_model(model)  # says so, before a lock is made for it
    table = _open(input, [model], *verdicts)
    with locked(model):  # from reading it to writing it, so that no other run's verdicts are lost
        before = load_model(model)
        changed = Changes(renames(rename), without, before.parameters["label"])
        before = before.for_use(None, changed, input.jobs)
        after = reviewing.reviewed(before, table, verdicts)
        changes = reviewing.changes(before, after, table)
        save_model(after, model)
    terminal.show_review(table.name, reviewing.tally(before, after), changes, model)


def mend(input: Input, cells: Path, out: Path, rename: list[str]) -> None:
    table = _open(input, [out], cells, copy=out)
    renamed = {find_column(new, table.names): old for new, old in renames(rename).items()}
    table = table.renamed([renamed.get(name, name) for name in table.names])
    with working("Checking the cells"):
        changes = chosen_changes(table, cells)
    with ExitStack() as files, working("Mending"):
        changes = write_copy(table.source, changes, out, files, restyle=True)
    terminal.show_mend(changes, table.names, out)


def compare(
    input: Input,
    label: str,
    columns: Columns,
    normal: str | None,
    methods: list[str],
    seed: int,
    out: Path | None,
    report: Path | None,
) -> None:
    from whyodd.report import comparison  # its peers would slow every other command's start

    _check_report(report)
    writer = TableWriter(out) if out else None
    table = _open(input, [out, report])
    sample = table.sample(seed).frame
    results = comparison.compare(
        sample,
        label,
        normal=normal,
        methods=methods,
        report=report,
        name=table.name,
        random_state=seed,
        n_jobs=input.jobs,
        **given(columns),
    )
    if writer:
        with writer:
            writer.write(results)
    terminal.show_comparison(table, len(sample), results, [out, report])


def _scan(
    table: Table, recipe: Recipe, output: Output, normal: str | None, verdicts: Sequence[Path] = ()
) -> None:
    sample, label = table.sample(seed_of(recipe.options.random_state)), recipe.options.label
    if label is not None:  # a missing --normal should not wait for the whole table
        read_labels(sample.frame[find_column(label, table.names)].drop_nulls(), normal)
    if output.since is None:
        model = _fit(table, recipe, sample)
    else:
        options = recipe.options
        since = find_since(table, infer_schema(sample.frame, options), output.since, options.time)
        model = _fit(EarlierRows(table, since), recipe, None)
        model = replace(model, changes=Changes(since=since))
    _judge(table, _reviewed(model, table, verdicts), sample, output, label, normal)


def _judge(
    table: Table,
    model: Model,
    sample: Slice | None,
    output: Output,
    label: str | None,
    normal: str | None,
) -> None:
    if output.machines:
        model.require_log("--machines")
    with ExitStack() as files:  # if anything fails, no output appears
        out: Sink | None
        cells: Sink | None
        out, cells = (
            files.enter_context(TableWriter(path)).write if path and not is_workbook(path) else None
            for path in (output.out, output.cells)
        )
        out = out and _with_files(out, table)
        if output.cells and is_workbook(output.cells):
            from whyodd.report.cells_workbook import CellsWorkbook

            cells_workbook = CellsWorkbook(output.cells)
            cells = cells_workbook.add
        sure, changes = list[pl.DataFrame](), None
        if output.mended:
            cells = _both(lambda odd: sure.append(odd.filter("apply")), cells)
        if output.workbook:
            from whyodd.report.workbook import Workbook

            workbook = Workbook(model.schema, table.with_files)
            out, cells = workbook.add_rows, _both(workbook.add_cells, cells)
        result = scan_table(
            model,
            table,
            top=output.top,
            for_report=bool(output.report),
            label=label,
            normal=normal,
            out=out,
            cells=cells,
            keep_columns=output.keep_columns or bool(output.workbook),
        )
        if output.episodes:
            files.enter_context(TableWriter(output.episodes)).write(result.episode_table())
        if output.machines and result.episodes:
            machines = result.episodes.machines(model.threshold)
            files.enter_context(TableWriter(output.machines)).write(machines)
        if output.mended:
            changes = as_changes(pl.concat(sure), result.table.names)
            with working("Mending"):
                changes = write_copy(table.source, changes, output.mended, files, restyle=False)
            _note(
                f"Mended {counted(len(changes), 'cell')}. --cells lists every suggestion, "
                "sure or not, and whyodd mend applies those that you choose."
            )
        if is_workbook(output.cells):
            with working("Writing the cells"):
                cells_workbook.write()
        if output.workbook:
            with working("Writing the workbook"):
                workbook.write(output.workbook, result)
        if output.report:
            from whyodd.report.page import write_scan

            with working("Writing the report"):
                write_scan(output.report, result, sample)
    _note(result.shift)
    terminal.show_scan(result, output.top, output.paths, changes)
    if output.fail_on_outliers and (result.flagged or result.set_episodes):
        raise typer.Exit(1)


def _with_files(sink: Sink, table: Table) -> Sink:
    return lambda findings: sink(table.with_files(findings))


def _both(first: Sink, second: Sink | None) -> Sink:
    def write(frame: pl.DataFrame) -> None:
        for sink in filter(None, (first, second)):
            sink(frame)

    return write


def _fit(table: Rows, recipe: Recipe, sample: Slice | None) -> Model:
    with working("Learning what is normal"):
        model = fitting.fit(table, *recipe, sample)
    _note(*model.schema.notes)
    return model


def _reviewed(model: Model, table: Table, verdicts: Sequence[Path]) -> Model:
    if verdicts:
        model = reviewing.reviewed(model, table, verdicts)
        _note(reviewing.tally(None, model))
    return model


def _note(*notes: str | None) -> None:
    for note in filter(None, notes):
        log.warning("%s", note)


def _open(
    input: Input, outputs: list[Path | None], *other_inputs: Path, copy: Path | None = None
) -> Table:
    """The table, once it is certain that every output can be written and harms nothing."""
    paths = list(filter(None, outputs))
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise FileError(f"{second} is named for two outputs. Give each its own file.")
    inputs = [*files_of(input.files), *other_inputs]
    for path in paths:
        check_output(path, inputs=inputs)
    if copy and not is_workbook(copy):
        TableWriter(copy)  # refuses a format that it does not know
    with working("Reading"):
        source = open_table(
            input.files,
            table=input.table,
            query=input.query,
            sheet=input.sheet,
            header=input.header,
            encoding=input.encoding,
            copy=copy and copy.suffix.lower(),
        )
    _note(*source.reading.notes)
    return Table(source, jobs=input.jobs)


def _check_options(output: Output, label: str | None, normal: str | None) -> None:
    if output.keep_columns and not output.out:
        raise WhyoddError("--keep-columns copies cells into --out. Give --out too.")
    if normal is not None and label is None:
        raise WhyoddError("--normal names a value of the label column. Give --label too.")
    may_be_workbooks = filterfalse(is_workbook, (output.out, output.cells))
    for path in filter(None, (*may_be_workbooks, output.episodes, output.machines)):
        TableWriter(path)  # refuses a format that it does not know
    _check_report(output.report)


def _check_report(path: Path | None) -> None:
    if path and path.suffix.lower() not in REPORT_SUFFIXES:
        raise FileError(f"The report is a web page, unlike {path}. End its name in .html.")
