"""From an assessment to findings: which cells are at fault, and why, in the user's units."""

from whyodd.findings.faults import Fault
from whyodd.findings.patterns import merge_patterns, summarise_patterns
from whyodd.findings.shift import describe_shift
from whyodd.findings.tables import Findings

__all__ = ["Fault", "Findings", "describe_shift", "merge_patterns", "summarise_patterns"]
