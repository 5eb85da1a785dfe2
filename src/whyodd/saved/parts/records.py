"""The stored names of a model, its columns, and its other checks."""

from whyodd.checks import amounts, key_rules
from whyodd.checks.amounts import Amounts
from whyodd.checks.formats import Format, Formats
from whyodd.checks.gaps import Gaps
from whyodd.checks.keys import Keys
from whyodd.checks.published import LocalOutliers, Reconstruction
from whyodd.checks.repeats import Repeats
from whyodd.checks.sensors import Sensors
from whyodd.checks.silences import Silences
from whyodd.checks.typos import Companion, Stray, Typos, Vocabulary
from whyodd.columns import Column, Schema
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.encoding import Encoding
from whyodd.columns.moments import DateColumn, TimeColumn
from whyodd.columns.numbers import NumberColumn
from whyodd.columns.numerals import NumberStyle
from whyodd.context.log import Log
from whyodd.engine.model import Model
from whyodd.series.alarm import Alarm, Scale
from whyodd.series.baseline import Baseline, Habits
from whyodd.series.gauges import Gauges
from whyodd.series.pace import Pace
from whyodd.series.spread import Spread
from whyodd.series.views import Views
from whyodd.series.watch import Watch
from whyodd.series.window_autoencoder import WindowAutoencoder

_COLUMN = "name kind missing centre unit step levels counts"
_QUANTITY = f"{_COLUMN} words start end drift"
PARTS: dict[str, tuple[type, str]] = {
    "model": (Model, "method parameters schema named_columns=has_names checks combiner quantiles "
                     "strays rows flagged_share feedback"),
    "schema": (Schema, "columns id remarks"),
    "column": (Column, _COLUMN),
    "number": (NumberColumn, f"{_QUANTITY} style decimals codes"),
    "date": (DateColumn, f"{_QUANTITY} day_first counted first_year tick"),
    "time": (TimeColumn, f"{_QUANTITY} tick day_start compact"),
    "category": (CategoryColumn, f"{_COLUMN} size closed rare is_address hash_bits"),
    "style": (NumberStyle, "decimal prefix suffix grouped places strict duration"),
    "reconstruction": (Reconstruction, "method encoding weights activation bounded"),
    "local_outliers": (LocalOutliers, "weights"),
    "repeats": (Repeats, "signatures columns nats most"),
    "keys": (Keys, "rules"),
    "typos": (Typos, "vocabularies strays"),
    "formats": (Formats, "formats blank"),
    "amounts": (Amounts, "groups curves"),
    "key_pair": (key_rules.Pair, "key column only_filled"),
    "dependency": (key_rules.Dependency, "pair keys usual agreeing rows named names nats exempt "
                                         "key_bits value_bits"),
    "vocabulary": (Vocabulary, "column levels counts others nats bits companions is_open"),
    "companion": (Companion, "column usual bits"),
    "stray": (Stray, "column source keys nats"),
    "format": (Format, "column shapes common any_length share nats is_address"),
    "amount_pair": (amounts.Pair, "key column spread overall centre"),
    "amount_groups": (amounts.Groups, "pair keys centres spreads low high within rows bits"),
    "encoding": (Encoding, "column level shared offset span importance"),
    "gaps": (Gaps, "log pace"),
    "silences": (Silences, "log longest"),
    "sensors": (Sensors, "log watch"),
    "log": (Log, "time clock tick is_dated by sensors modes"),
    "watch": (Watch, "pace habits baseline views gauges alarm"),
    "pace": (Pace, "usual longest"),
    "habits": (Habits, "wanders counts usual_wait"),
    "baseline": (Baseline, "machines levels weights bits"),
    "views": (Views, "units forecast"),
    "gauges": (Gauges, "lengths spreads autoencoders"),
    "spread": (Spread, "centre variance freedom whitening"),
    "window_autoencoder": (WindowAutoencoder, "length prototypes usual"),
    "alarm": (Alarm, "typical broad narrow"),
    "scale": (Scale, "usual reach"),
}  # fmt: skip
