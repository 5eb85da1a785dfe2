"""One file for each kind of evidence. `check` says what they have in common."""

from whyodd.checks.check import Check
from whyodd.checks.column_autoencoder import ColumnAutoencoder
from whyodd.checks.formulas import Formulas
from whyodd.checks.margins import Margins
from whyodd.checks.row_autoencoder import RowAutoencoder
from whyodd.checks.rules import Rules

# The default method. Where several checks object to a cell, the earlier gives the reason.
DEFAULT: tuple[type[Check], ...] = (Rules, Formulas, ColumnAutoencoder, Margins, RowAutoencoder)
