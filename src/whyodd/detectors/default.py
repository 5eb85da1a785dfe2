"""The default detector."""

from dataclasses import dataclass

from whyodd.detectors.base import BaseDetector


@dataclass(kw_only=True, eq=False, repr=False)
class Detector(BaseDetector):
    """Finds rows that are far from most others, and rows whose cells contradict each other.

    It needs no encoding and no tuning. See `BaseDetector` for the parameters and methods.

    Examples
    --------
    >>> from whyodd.datasets import employees
    >>> table = employees().drop("is_outlier")
    >>> findings = Detector().fit(table).explain(table)
    >>> oddest = findings.sort("score").row(-1, named=True)
    >>> oddest["row"], oddest["flagged"], sorted(oddest["columns"])
    (239, True, ['age', 'income'])
    """

    @property
    def dependencies_(self) -> dict[str, tuple[str, ...]]:
        """For each column that has any, the columns that it is rebuilt from, closest first."""
        return self.model().dependencies
