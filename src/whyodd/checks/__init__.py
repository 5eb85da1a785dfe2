"""One file for each kind of evidence. `check` says what they have in common."""

from whyodd.checks.amounts import Amounts
from whyodd.checks.check import Check
from whyodd.checks.column_autoencoder import ColumnAutoencoder
from whyodd.checks.durations import Durations
from whyodd.checks.formats import Formats
from whyodd.checks.formulas import Formulas
from whyodd.checks.keys import Keys
from whyodd.checks.margins import Margins
from whyodd.checks.repeats import Repeats
from whyodd.checks.row_autoencoder import RowAutoencoder
from whyodd.checks.rules import Rules
from whyodd.checks.sizes import Sizes
from whyodd.checks.typos import Typos

# The default method. Where several checks object to a cell, the earlier gives the reason.
DEFAULT: tuple[type[Check], ...] = (
    Repeats,
    Keys,
    Typos,
    Formats,
    Rules,
    Durations,
    Formulas,
    Amounts,
    Sizes,
    ColumnAutoencoder,
    Margins,
    RowAutoencoder,
)
# These draw no random numbers and settle no relation, so they are fitted beside the others.
ASIDE = Repeats, Typos, Formats, Rules, Sizes, Margins
