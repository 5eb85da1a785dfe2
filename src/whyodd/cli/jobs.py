"""What each command does. Files are written before results are printed, as a pipe may close."""

import logging
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import polars as pl
import typer

from whyodd.cli import terminal
from whyodd.cli.demo import LABEL, staff
from whyodd.cli.messages import working
from whyodd.cli.options import Columns, Input, Method, Output
from whyodd.cli.settings import given, make_detector, with_rate
from whyodd.columns import find_column, read_labels
from whyodd.detectors.base import BaseDetector
from whyodd.detectors.model_file import load
from whyodd.errors import FileError, WhyoddError
from whyodd.files import Source, TableWriter, check_output, open_table
from whyodd.report.sources import in_memory, sample_of, short_name
from whyodd.report.survey import survey_table

REPORT_SUFFIXES = (".html", ".htm")

log = logging.getLogger("whyodd")


def demo(report: Path, seed: int) -> None:
    output = Output(report=report)
    _check_report(report)
    check_output(report)
    detector = make_detector(Method(seed=seed), Columns(), label=LABEL)
    _scan(in_memory("Generated staff table", staff(seed)), detector, output, seed, None)


def scan(
    input: Input,
    output: Output,
    columns: Columns,
    method: Method,
    label: str | None,
    normal: str | None,
) -> None:
    _check_options(output, label, normal)
    detector = make_detector(method, columns, label=label)
    source = _open(input, [output.out, output.cells, output.report])
    _scan(source, detector, output, method.seed, normal)


def fit(
    input: Input, model: Path, columns: Columns, method: Method, label: str | None, trusted: bool
) -> None:
    detector = make_detector(method, columns, label=label, trusted=trusted)
    source = _open(input, [model])
    _fit(detector, _sample(source, method.seed))
    detector.save(model)
    terminal.show_fit(source, detector, model)


def score(
    input: Input,
    model: Path,
    output: Output,
    false_alarms: float | None,
    label: str | None,
    normal: str | None,
) -> None:
    _check_options(output, label, normal)
    detector = with_rate(load(model), false_alarms)
    detector.label = label or detector.label  # so that it is not noted as an extra column
    source = _open(input, [output.out, output.cells, output.report], model)
    crowd = _sample(source, seed=0) if output.report else None
    _judge(source, detector, crowd, output, label, normal)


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
    source = _open(input, [out, report])
    sample = _sample(source, seed)
    results = comparison.compare(
        sample,
        label,
        normal=normal,
        methods=methods,
        report=report,
        name=short_name(source),
        random_state=seed,
        **given(columns),
    )
    if writer:
        with writer:
            writer.write(results)
    terminal.show_comparison(source, len(sample), results, [out, report])


def _scan(
    source: Source, detector: BaseDetector, output: Output, seed: int, normal: str | None
) -> None:
    sample = _sample(source, seed)
    if detector.label is not None:  # a missing --normal should not wait for the whole table
        read_labels(sample[find_column(detector.label, sample.columns)].drop_nulls(), normal)
    _fit(detector, sample)
    _judge(source, detector, sample, output, detector.label, normal)


def _judge(
    source: Source,
    detector: BaseDetector,
    crowd: pl.DataFrame | None,
    output: Output,
    label: str | None,
    normal: str | None,
) -> None:
    with ExitStack() as files:  # if anything fails, no output appears
        out, cells = (
            files.enter_context(TableWriter(path)).write if path else None
            for path in (output.out, output.cells)
        )
        survey = survey_table(
            detector,
            source,
            top=output.top,
            for_report=bool(output.report),
            label=label,
            normal=normal,
            out=out,
            cells=cells,
            keep_columns=output.keep_columns,
        )
        if output.report and crowd is not None:
            from whyodd.report.page import write_survey

            with working("Writing the report"):
                write_survey(output.report, survey, crowd)
    _note(*source.notes, survey.shift)
    terminal.show_survey(survey, output.top, [output.out, output.cells, output.report])
    if output.fail_on_outliers and survey.flagged:
        raise typer.Exit(1)


def _sample(source: Source, seed: int) -> pl.DataFrame:
    with working("Reading"):
        sample = sample_of(source, seed)
    _note(*source.notes)
    return sample


def _fit(detector: BaseDetector, sample: pl.DataFrame) -> None:
    with working("Learning what is normal"):
        detector.fit(sample)
    _note(*detector.schema_.notes)


def _note(*notes: str | None) -> None:
    for note in filter(None, notes):
        log.warning("%s", note)


def _open(input: Input, outputs: list[Path | None], *other_inputs: Path) -> Source:
    """The table, once it is certain that every output can be written and harms nothing."""
    paths = list(filter(None, outputs))
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise FileError(f"{second} is named for two outputs. Give each its own file.")
    with working("Reading"):
        source = open_table(
            input.file, sheet=input.sheet, header=input.header, encoding=input.encoding
        )
    redirected = [Path("/dev/stdin")] if input.file == "-" else []  # as in `< table.csv`
    for path in paths:
        check_output(path, inputs=[*source.paths, *redirected, *other_inputs])
    return source


def _check_options(output: Output, label: str | None, normal: str | None) -> None:
    if output.keep_columns and not output.out:
        raise WhyoddError("--keep-columns copies cells into --out. Give --out too.")
    if normal is not None and label is None:
        raise WhyoddError("--normal names a value of the label column. Give --label too.")
    for path in filter(None, (output.out, output.cells)):
        TableWriter(path)  # refuses a format that it does not know
    _check_report(output.report)


def _check_report(path: Path | None) -> None:
    if path and path.suffix.lower() not in REPORT_SUFFIXES:
        raise FileError(f"The report is a web page, unlike {path}. End its name in .html.")
