"""The stored names of what verdicts have taught a model."""

from whyodd.verdicts.bins import Bins
from whyodd.verdicts.cases import Case
from whyodd.verdicts.features import RowFeatures
from whyodd.verdicts.feedback import Feedback, PatternVerdict, Verdict
from whyodd.verdicts.regression import Regression
from whyodd.verdicts.resemblance import Resemblance

PARTS: dict[str, tuple[type, str]] = {
    "feedback": (Feedback, "verdicts features regression resemblance patterns"),
    "verdict": (Verdict, "fingerprint is_problem cases is_printed"),
    "pattern_verdict": (PatternVerdict, "name is_problem cases"),
    "case": (Case, "column kind side size given levels value"),
    "row_features": (RowFeatures, "bins signals blamed centres scales"),
    "bins": (Bins, "name edges levels shares hash_bits"),
    "regression": (Regression, "gram moments"),
    "resemblance": (Resemblance, "bins counts"),
}  # fmt: skip
