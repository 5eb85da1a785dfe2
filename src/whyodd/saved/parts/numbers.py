"""The stored names of the checks on numbers, their networks, and the scoring."""

from whyodd.checks.column_autoencoder import ColumnAutoencoder
from whyodd.checks.durations import Durations, Span
from whyodd.checks.formula_search import Exemption
from whyodd.checks.formulas import Formula, Formulas
from whyodd.checks.margins import Margins
from whyodd.checks.row_autoencoder import Crowd, RowAutoencoder
from whyodd.checks.rules import Rules
from whyodd.checks.sizes import Sizes
from whyodd.distributions.curves import Curves
from whyodd.networks.column_network import Wiring
from whyodd.networks.features import Features
from whyodd.networks.prototypes import Prototypes
from whyodd.networks.slots import Slots
from whyodd.networks.whitening import Whitening
from whyodd.scoring.calibration import Calibration
from whyodd.scoring.combiner import Blend, Combiner

PARTS: dict[str, tuple[type, str]] = {
    "rules": (Rules, "garbled blank new exception last negative floor"),
    "formulas": (Formulas, "formulas curves"),
    "margins": (Margins, "curves many_levels"),
    "column_autoencoder": (ColumnAutoencoder, "wiring networks seen"),
    "row_autoencoder": (RowAutoencoder, "crowd typical"),
    "durations": (Durations, "spans curves"),
    "sizes": (Sizes, "ceiling beyond zero"),
    "span": (Span, "start end low high negative zero"),
    "formula": (Formula, "columns factors zeros low high by offsets scales unless"),
    "exemption": (Exemption, "column low high"),
    "curves": (Curves, "zero knee centre unit by_level nats"),
    "wiring": (Wiring, "slots parents parent_mask dropout prior slots_of"),
    "slots": (Slots, "column first last knot peak rise fall"),
    "crowd": (Crowd, "features prototypes whitening whitened"),
    "features": (Features, "column kind weight mean first last slope knots rises"),
    "prototypes": (Prototypes, "points usual_errors"),
    "whitening": (Whitening, "axes extra_gains gain"),
    "combiner": (Combiner, "calibrations blend in_log leftover"),
    "calibration": (Calibration, "signals log_odds scale"),
    "blend": (Blend, "usual_conflict conflict_weight usual_rarity"),
}  # fmt: skip
