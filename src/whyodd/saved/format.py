"""Format 2: the name under which each part of a model, and each of its fields, is stored.

The names in `PARTS` never change. If a field is renamed in the code, its entry here becomes
`stored=field`. A new field needs a default, which files from before it then get.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whyodd.checks import amounts, key_rules
from whyodd.checks.amounts import Amounts
from whyodd.checks.column_autoencoder import ColumnAutoencoder
from whyodd.checks.durations import Durations, Span
from whyodd.checks.formats import Format, Formats
from whyodd.checks.formulas import Formula, Formulas
from whyodd.checks.gaps import Gaps
from whyodd.checks.keys import Keys
from whyodd.checks.margins import Margins
from whyodd.checks.published import LocalOutliers, Reconstruction
from whyodd.checks.repeats import Repeats
from whyodd.checks.row_autoencoder import Crowd, RowAutoencoder
from whyodd.checks.rules import Rules
from whyodd.checks.sensors import Sensors
from whyodd.checks.silences import Silences
from whyodd.checks.sizes import Sizes
from whyodd.checks.typos import Stray, Typos, Vocabulary
from whyodd.columns import Column, Kind, Schema
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.encoding import Encoding
from whyodd.columns.moments import DateColumn, TimeColumn
from whyodd.columns.numbers import NumberColumn
from whyodd.columns.numerals import NumberStyle
from whyodd.context.log import Log
from whyodd.distributions.curves import Curves
from whyodd.engine.model import Model
from whyodd.errors import WhyoddError
from whyodd.networks.column_network import Wiring
from whyodd.networks.features import Features
from whyodd.networks.prototypes import Prototypes
from whyodd.networks.slots import Slots
from whyodd.networks.whitening import Whitening
from whyodd.scoring.calibration import Calibration
from whyodd.scoring.combiner import Blend, Combiner
from whyodd.series.alarm import Alarm, Scale
from whyodd.series.baseline import Baseline, Habits
from whyodd.series.gauges import Gauges
from whyodd.series.pace import Pace
from whyodd.series.spread import Spread
from whyodd.series.views import Views
from whyodd.series.watch import Watch
from whyodd.series.window_autoencoder import WindowAutoencoder
from whyodd.verdicts.bins import Bins
from whyodd.verdicts.dismissals import Case
from whyodd.verdicts.features import RowFeatures
from whyodd.verdicts.feedback import Feedback, Verdict
from whyodd.verdicts.regression import Regression
from whyodd.verdicts.resemblance import Resemblance

VERSION = 2

_COLUMN = "name kind missing centre unit step levels counts"
_QUANTITY = f"{_COLUMN} words start end drift"
PARTS: dict[str, tuple[type, str]] = {
    "model": (Model, "method parameters schema named_columns=has_names checks combiner quantiles "
                     "strays rows flagged_share feedback"),
    # How the columns are read.
    "schema": (Schema, "columns id remarks"),
    "column": (Column, _COLUMN),
    "number": (NumberColumn, f"{_QUANTITY} style decimals codes"),
    "date": (DateColumn, f"{_QUANTITY} day_first counted first_year tick"),
    "time": (TimeColumn, f"{_QUANTITY} tick day_start compact"),
    "category": (CategoryColumn, f"{_COLUMN} size closed rare"),
    "style": (NumberStyle, "decimal prefix suffix grouped places strict duration"),
    # The checks.
    "rules": (Rules, "garbled blank new exception last negative floor"),
    "formulas": (Formulas, "formulas curves"),
    "margins": (Margins, "curves"),
    "column_autoencoder": (ColumnAutoencoder, "wiring networks seen"),
    "row_autoencoder": (RowAutoencoder, "crowd typical"),
    "reconstruction": (Reconstruction, "method encoding weights activation bounded"),
    "local_outliers": (LocalOutliers, "weights"),
    "repeats": (Repeats, "signatures columns nats most"),
    "keys": (Keys, "rules"),
    "typos": (Typos, "vocabularies strays"),
    "formats": (Formats, "formats blank"),
    "durations": (Durations, "spans curves"),
    "amounts": (Amounts, "groups curves"),
    "sizes": (Sizes, "ceiling beyond zero"),
    # What they are made of.
    "key_pair": (key_rules.Pair, "key column only_filled"),
    "dependency": (key_rules.Dependency, "pair keys usual agreeing rows named names nats exempt"),
    "vocabulary": (Vocabulary, "column levels counts others nats"),
    "stray": (Stray, "column source keys nats"),
    "format": (Format, "column shapes common any_length share nats"),
    "span": (Span, "start end low high negative zero"),
    "amount_pair": (amounts.Pair, "key column spread overall centre"),
    "amount_groups": (amounts.Groups, "pair keys centres spreads low high within rows"),
    "formula": (Formula, "columns factors zeros low high by offsets scales"),
    "curves": (Curves, "zero knee centre unit by_level nats"),
    "wiring": (Wiring, "slots parents parent_mask dropout prior slots_of"),
    "slots": (Slots, "column first last knot peak rise fall"),
    "crowd": (Crowd, "features prototypes whitening whitened"),
    "features": (Features, "column kind weight mean first last slope knots rises"),
    "prototypes": (Prototypes, "points usual_errors"),
    "whitening": (Whitening, "axes extra_gains gain"),
    "encoding": (Encoding, "column level shared offset span importance"),
    # A log's checks, and what they are made of.
    "gaps": (Gaps, "log pace"),
    "silences": (Silences, "log longest"),
    "sensors": (Sensors, "log watch"),
    "log": (Log, "time clock tick is_dated by sensors modes"),
    "watch": (Watch, "pace habits baseline views gauges alarm"),
    "pace": (Pace, "usual longest"),
    "habits": (Habits, "wanders counts usual_wait"),
    "baseline": (Baseline, "machines levels weights"),
    "views": (Views, "units forecast"),
    "gauges": (Gauges, "lengths spreads autoencoders"),
    "spread": (Spread, "centre variance freedom whitening"),
    "window_autoencoder": (WindowAutoencoder, "length prototypes usual"),
    "alarm": (Alarm, "typical broad narrow"),
    "scale": (Scale, "usual reach"),
    # From their evidence to a score.
    "combiner": (Combiner, "calibrations blend in_log"),
    "calibration": (Calibration, "signals log_odds scale"),
    "blend": (Blend, "usual_conflict conflict_weight usual_rarity"),
    # What verdicts have taught it.
    "feedback": (Feedback, "verdicts features regression resemblance"),
    "verdict": (Verdict, "fingerprint is_problem cases"),
    "case": (Case, "column kind side size given levels"),
    "row_features": (RowFeatures, "bins signals blamed centres scales"),
    "bins": (Bins, "name edges levels shares"),
    "regression": (Regression, "gram moments"),
    "resemblance": (Resemblance, "bins counts"),
}  # fmt: skip
_NAMES = {kind: name for name, (kind, _) in PARTS.items()}


class UnknownPart(Exception):
    """A file from a later release holds something that cannot be left out."""


def write(value: Any) -> Any:
    """A model, or any of its parts, as arrays and what JSON has."""
    if name := _NAMES.get(type(value)):
        fields = {
            stored: write(getattr(value, field)) for stored, field in stored_fields(name).items()
        }
        return {"$part": name, **fields}
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray():
            return value.tolist() if value.dtype.kind in "OU" else value
        case np.generic():
            return value.item()
        case np.random.Generator() | np.random.RandomState():  # a seed that has served its purpose
            return None
        case Mapping():
            return {key: write(item) for key, item in value.items()}
    if not hasattr(value, "__iter__"):
        raise WhyoddError(f"A model file has no place for a {type(value).__name__}. Use pickle.")
    return [write(item) for item in value]


def read(stored: Any) -> Any:
    """The inverse of `write`."""
    if isinstance(stored, list):
        return tuple(map(read, stored))
    if not isinstance(stored, dict):
        return stored
    if (name := stored.get("$part")) is None:
        return {key: read(item) for key, item in stored.items()}
    if name not in PARTS or stored.keys() - {"$part", *stored_fields(name)}:
        raise UnknownPart(repr(name))
    fields = {
        field: read(stored[key]) for key, field in stored_fields(name).items() if key in stored
    }
    if issubclass(kind := PARTS[name][0], Column):
        fields["kind"] = Kind(fields["kind"])
    return kind(**fields)


def stored_fields(part: str) -> dict[str, str]:
    """Each stored name of a part, with the field that it stands for."""
    return {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in PARTS[part][1].split()}
