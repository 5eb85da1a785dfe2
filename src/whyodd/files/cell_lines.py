"""A cells file, as `--cells` wrote it and a person or a spreadsheet then changed it."""

import os
import re
from functools import partial

import polars as pl

from whyodd.errors import FileError
from whyodd.files.arrow import from_arrow
from whyodd.files.batches import Batch, join
from whyodd.files.reading import NoRowsError, open_table
from whyodd.files.writing import FORMULA

SHEET = "Cells"
# A spreadsheet saves TRUE and FALSE in its user's language.
_YES = """true t yes y x 1 ✓ ✔ ☑ ok apply wahr ja j vrai oui verdadero sí si vero waar verdadeiro
    sim sann sand sant tosi prawda pravda igaz истина"""
_NO = """false f no n 0 - ☐ skip falsch nein faux non falso onwaar nee não falskt falsk usann nej
    epätosi fałsz nepravda hamis ложь"""
SPELLINGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys([*_NO.split(), ""], False)


def read_cell_lines(path: str | os.PathLike[str]) -> Batch | None:
    """The lines of the file, with nothing interpreted. None if it has only its header."""
    # A line on a column called "total" is no row of totals.
    open_lines = partial(open_table, path, header=True, copy=".csv", keeps_totals=True)
    try:
        try:
            source = open_lines(sheet=SHEET)
        except NoRowsError:
            raise
        except FileError:  # it is not our workbook
            source = open_lines()
    except NoRowsError:
        return None
    whole = Batch(pl.concat(map(from_arrow, source.originals)), join(source.batches()).lines)
    if not source.reading.is_csv:
        return whole
    # `--cells` puts a quote before text that a spreadsheet would run.
    text = pl.all()
    is_quoted = text.str.starts_with("'") & text.str.slice(1).str.contains(FORMULA)
    unquoted = pl.when(is_quoted).then(text.str.slice(1)).otherwise(text).name.keep()
    return Batch(whole.frame.select(unquoted), whole.lines)


def is_applied(word: str) -> bool | None:
    """What a cell under `apply` says; None if it is no yes or no."""
    return SPELLINGS.get(re.sub(r"[.,]0+$", "", word.strip().casefold()))
