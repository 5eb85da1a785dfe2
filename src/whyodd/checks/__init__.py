"""One file for each kind of evidence. `check` says what they have in common."""

from whyodd.checks.actors import Actors
from whyodd.checks.amounts import Amounts
from whyodd.checks.balances import Balances
from whyodd.checks.check import Check
from whyodd.checks.column_autoencoder import ColumnAutoencoder
from whyodd.checks.durations import Durations
from whyodd.checks.formats import Formats
from whyodd.checks.formulas import Formulas
from whyodd.checks.gaps import Gaps
from whyodd.checks.keys import Keys
from whyodd.checks.loads import Loads
from whyodd.checks.margins import Margins
from whyodd.checks.payments import Payments
from whyodd.checks.published import LocalOutliers, Reconstruction
from whyodd.checks.repeats import Repeats
from whyodd.checks.row_autoencoder import RowAutoencoder
from whyodd.checks.rules import Rules
from whyodd.checks.sensors import Sensors
from whyodd.checks.silences import Silences
from whyodd.checks.sizes import Sizes
from whyodd.checks.typos import Typos

# The default method's checks, under the names that model files have for them. Their order here
# changes no result. The slowest come first, so that threads finish together.
DEFAULT: dict[str, type[Check]] = {
    "column_autoencoder": ColumnAutoencoder,
    "row_autoencoder": RowAutoencoder,
    "actors": Actors,
    "margins": Margins,
    "typos": Typos,
    "amounts": Amounts,
    "formulas": Formulas,
    "keys": Keys,
    "repeats": Repeats,
    "payments": Payments,
    "balances": Balances,
    "formats": Formats,
    "rules": Rules,
    "durations": Durations,
    "sizes": Sizes,
    "loads": Loads,
}
KINDS = DEFAULT | {
    "gaps": Gaps,
    "silences": Silences,
    "sensors": Sensors,
    "reconstruction": Reconstruction,
    "local_outliers": LocalOutliers,
}
