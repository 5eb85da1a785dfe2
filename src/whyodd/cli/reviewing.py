"""The command's side of verdicts: where they come from, and what they changed."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whyodd.columns.hints import listed
from whyodd.engine.model import Model
from whyodd.engine.review import review
from whyodd.engine.scan import scan_table
from whyodd.engine.tables import Table
from whyodd.engine.verdict_rows import verdicts_on
from whyodd.errors import FileError
from whyodd.report.wording import counted
from whyodd.saved import load_model

MOST_PATTERNS = 12


def reviewed(model: Model, table: Table, paths: Sequence[Path]) -> Model:
    """Each path is a verdicts file on `table`, or a model whose verdicts are taken over."""
    table, verdicts = model.match(table), dict[int | str, bool]()
    for path in paths:
        if not is_model(path):
            verdicts |= verdicts_on(model, table, path)
        elif model.feedback:
            raise FileError(f"The verdicts of two models cannot be joined. Leave out {path}.")
        elif feedback := load_model(path).feedback:
            model = replace(model, feedback=feedback.taken_over(model.schema))
        else:
            raise FileError(f"The model {path} has no verdicts. Leave it out of --verdicts.")
    return review(model, table, verdicts)


def tally(before: Model | None, after: Model) -> str:
    """How many verdicts a model has, and how many of them are news."""
    old, new = _answers(before), _answers(after)
    problems = sum(new.values())
    said = f"The model has {counted(len(new), 'verdict')}: "
    said += f"{counted(problems, 'problem')} and {len(new) - problems:,} fine."
    if before:
        replaced = sum(new[subject] != is_problem for subject, is_problem in old.items())
        said += f" New: {len(new) - len(old):,}." + (
            f" Replaced: {replaced:,}." if replaced else ""
        )
    patterns = after.feedback.patterns if after.feedback else ()
    if fine := [repr(pattern.name) for pattern in patterns if pattern.cases]:
        said += f" Fine as a whole pattern: {listed(fine, 'and')}."
    return said


def _answers(model: Model | None) -> dict[int | str, bool]:
    """Whether each verdict says "problem", by its place among those on rows or by its pattern."""
    if model is None or model.feedback is None:
        return {}
    on_rows = enumerate(verdict.is_problem for verdict in model.feedback.verdicts)
    on_patterns = ((pattern.name, pattern.is_problem) for pattern in model.feedback.patterns)
    on_episodes = ((f"\0{each.subject}", each.is_problem) for each in model.feedback.episodes)
    return dict([*on_rows, *on_patterns, *on_episodes])


def changes(old_model: Model, new_model: Model, table: Table) -> list[tuple[str, str]]:
    """The flagged rows before and after: in all, of each pattern that changed, and quieted."""
    before, after = scan_table(old_model, table, top=0), scan_table(new_model, table, top=0)
    old, new = (
        Counter({name: len(rows) for name, rows in scan.patterns.rows()})
        for scan in (before, after)
    )
    names = [name for name in old | new if old[name] != new[name]]
    names.sort(key=lambda name: -abs(old[name] - new[name]))
    lines = [(f"{old[name]:,} -> {new[name]:,}", name) for name in names[:MOST_PATTERNS]]
    in_all = f"{before.flagged:,} -> {after.flagged:,}", "in all"
    quieted = f"{before.quieted:,} -> {after.quieted:,}", "quieted by verdicts, and not flagged"
    episodes = [len(scan.set_episodes) for scan in (before, after)]
    lines += [(f"{episodes[0]:,} -> {episodes[1]:,}", "episodes")] if any(episodes) else []
    return [in_all, *lines, quieted]


def is_model(path: Path) -> bool:
    """A safetensors file starts with the length of a JSON object, in 8 bytes."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"
