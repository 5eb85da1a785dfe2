"""Standard output: the results, for a person at a terminal or a program on a pipe."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
from rich.console import Console, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from whyodd.cli.messages import printing
from whyodd.columns.changes import Change
from whyodd.columns.spelling import quote
from whyodd.engine import tables
from whyodd.engine.model import Model
from whyodd.engine.scan import ScanResult
from whyodd.report import log_wording, wording
from whyodd.report.printable import printable
from whyodd.report.wording import counted

MOST_NAMES, MOST_PATTERNS, MOST_CHANGES = 8, 8, 20
UNWRAPPED = 100_000  # the width on a pipe, where a sentence should stay on one line

Cell = str | Text
Section = list[RenderableType]


def show_scan(
    scan: ScanResult, top: int, written: list[Path | None], changes: list[Change] | None = None
) -> None:
    style = "bold red" if scan.flagged else "bold green"
    measures = wording.measures(scan)
    _print(
        _columns(scan.table.name, len(scan.scores), scan.model),
        [_text(wording.verdict(scan), style), _text(wording.chance(scan))],
        _set_episodes(scan, top),
        *([_episodes(scan, top)] if scan.episodes else [_patterns(scan), _oddest(scan, top)]),
        _machines(scan),
        _section("Against the label", measures.items(), ["left", "right"]),
        [] if changes is None else _changes(changes, scan.table.names),
        _written(written),
    )


def show_fit(table: tables.Table, model: Model, path: Path) -> None:
    rows = _rows_used(model.rows, table)
    _print(
        _columns(table.name, len(table), model),
        [_text(f"Fitted on {rows}."), *_written([path])],
    )


def show_review(name: str, tally: str, changes: list[tuple[str, str]], path: Path) -> None:
    title = f"Flagged rows of {name}, before and after"
    _print([_text(tally)], _section(title, changes, ["right", "left"]), _written([path]))


def show_mend(changes: list[Change], names: list[str], path: Path) -> None:
    _print(_changes(changes, names), _written([path]))


def show_comparison(
    table: tables.Table, rows: int, results: pl.DataFrame, written: list[Path | None]
) -> None:
    header = [_text(title, "dim") for title in wording.COMPARISON_TITLES]
    refusals = results.drop_nulls("refused").select("method", "refused").rows()
    _print(
        _section(
            f"{table.name}: {_rows_used(rows, table)}",
            [header, *wording.comparison_lines(results)],
            ["left", "right", "right", "right"],
        ),
        _section("Refused", refusals),
        _written(written),
    )


def _rows_used(rows: int, table: tables.Table) -> str:
    whole = counted(len(table), "row")
    return whole if rows == len(table) else f"a sample of {rows:,} of {whole}"


def _columns(name: str, rows: int, model: Model) -> Section:
    """One line for each kind of column, so that a wide table takes no more room."""
    schema, kinds = model.schema, defaultdict(list)
    for column in sorted(schema.columns, key=lambda column: not column.is_used):
        kind = column.describe() if column.is_number or not column.is_used else str(column.kind)
        detail = column.describe().removeprefix(kind).lstrip(", ")
        kind += "" if column.is_used else " (not learned from)"
        kinds[kind].append(f"{column.name} ({detail})" if detail else column.name)
    kinds.update(log_wording.summary(model))
    title = f"{name}: {counted(rows, 'row')}, {counted(len(schema.columns), 'column')}"
    return _section(title, [(_text(kind, "dim"), _some(names)) for kind, names in kinds.items()])


def _patterns(scan: ScanResult) -> Section:
    lines = [
        (counted(len(rows), "row"), _pattern(pattern, scan.conditions.get(pattern)))
        for pattern, rows in scan.patterns.head(MOST_PATTERNS).iter_rows()
    ]
    if rest := len(scan.patterns) - len(lines):
        lines.append(("", _text(f"and {rest:,} more", "dim")))
    title = counted(len(scan.patterns), "pattern") + wording.patterns_scope(scan)
    return _section(title, lines, ["right", "left"])


def _pattern(name: str, condition: str | None) -> Text:
    return Text.assemble(_text(name, "cyan"), _text(f": {condition}" if condition else ""))


def _oddest(scan: ScanResult, top: int) -> Section:
    ids, lines, findings = scan.ids, [], scan.findings.table
    files = scan.table.with_files(findings.select("row")).get_column("file", default=None)
    for place in scan.by_turns(top):
        found = findings.row(place, named=True)
        where = f"line {found['line']}" if "line" in found else f"row {found['row']}"
        where = where if files is None else f"{files[place]}, {where}"
        if "line" in found and " repeats row " in (found["reason"] or ""):
            where += f" (row {found['row']})"  # as the reason counts them
        more = found["rows"] - 1
        heading = Text.assemble(
            _text(f"{scan.model.schema.id} {ids[place]}, {where}" if ids else where, "bold"),
            _text(f" and {counted(more, 'more row')}" * bool(more), "bold"),
            ": " * bool(found["columns"]),
            _text(", ".join(found["columns"]), "cyan"),
            _text("" if found["flagged"] else " (not flagged)", "dim"),
        )
        score = _text(wording.score(found["score"]), "red" if found["flagged"] else "dim")
        lines.append((score, heading))
        if found["reason"]:
            lines.append((Text(), _text(found["reason"])))
    return _section("Oddest rows, each pattern's worst first", lines, ["right", "left"])


def _episodes(scan: ScanResult, top: int) -> Section:
    assert scan.episodes
    every, lines = scan.episodes.finish(), []
    for episode in log_wording.weightiest(every, top):
        heading = Text.assemble(
            _text(log_wording.when(scan.model, episode), "bold"),
            _text(f" ({log_wording.where(episode)})", "dim"),
            ": " * bool(episode.columns),
            _text(_some(episode.columns), "cyan"),
        )
        lines += [(_text(wording.score(episode.score), "red"), heading)]
        lines += [(Text(), _text(episode.reason))]
    scope = f", of which the {top:,} highest and longest" * (len(every) > top)
    return _section(counted(len(every), "episode") + scope, lines, ["right", "left"])


def _set_episodes(scan: ScanResult, top: int) -> Section:
    every, lines = scan.set_episodes, []
    for episode in log_wording.weightiest(every, top):
        rows = "" if episode.first_row is None else f" ({log_wording.where(episode)})"
        heading = Text.assemble(_text(wording.heading(episode), "bold"), _text(rows, "dim"))
        lines += [(_text(wording.score(episode.score), "red"), heading)]
        lines += [(Text(), _text(episode.reason))]
    scope = f", of which the {top:,} weightiest" * (len(every) > top)
    return _section(counted(len(every), "episode") + scope, lines, ["right", "left"])


def _machines(scan: ScanResult) -> Section:
    title, machines = log_wording.worst_machines(scan)
    lines = [(_text(score, "red"), _text(name, "bold"), state) for score, name, state in machines]
    return _section(title, lines, ["right", "left", "left"])


def _changes(changes: list[Change], names: list[str]) -> Section:
    """Like changes share a line, and the lines are bounded."""
    if not changes:
        return [_text("Changed no cell.", "bold")]
    alike = defaultdict(list)
    for change in changes:
        alike[change.place, change.old, change.new].append(change.row)
    lines: list[tuple[Cell, ...]] = []
    for (place, old, new), rows in list(alike.items())[:MOST_CHANGES]:
        where = f"row {rows[0]}" + f" and {len(rows) - 1:,} more" * bool(rows[1:])
        lines.append((where, _text(names[place], "cyan"), f"{old} -> {quote(new)}"))
    if rest := list(alike.values())[MOST_CHANGES:]:
        lines.append((_text(f"and {counted(sum(map(len, rest)), 'more cell')}", "dim"), "", ""))
    return _section(f"Changed {counted(len(changes), 'cell')}", lines, ["left"] * 3)


def _written(paths: list[Path | None]) -> Section:
    return [_text(f"Wrote {path}") for path in paths if path]


def _some(names: list[str]) -> str:
    rest = len(names) - MOST_NAMES
    return ", ".join(names if rest < 2 else [*names[:MOST_NAMES], f"and {rest:,} more"])


def _text(text: Cell, style: str = "") -> Text:
    """Rich reads no markup in a Text, and here it loses its control codes."""
    return text if isinstance(text, Text) else Text.assemble((printable(text), style))


def _section(
    title: str, lines: Iterable[Sequence[Cell]], sides: Sequence[JustifyMethod] = ("left", "left")
) -> Section:
    table = Table.grid(*(Column(justify=side, overflow="fold") for side in sides), padding=(0, 2))
    for line in lines:
        table.add_row(*map(_text, line))
    return [_text(title, "bold"), Padding.indent(table, 2)] if table.rows else []


def _print(*sections: Section) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = UNWRAPPED
    # Captured because Rich pads lines with spaces, and exits with 1 on a closed pipe.
    with console.capture() as captured:
        for section in filter(None, sections):
            console.print(*section, "", sep="\n")
    text = "\n".join(line.rstrip(" ") for line in captured.get().rstrip().split("\n"))
    with printing():
        print(
            text.encode(console.encoding, "backslashreplace").decode(console.encoding), flush=True
        )
