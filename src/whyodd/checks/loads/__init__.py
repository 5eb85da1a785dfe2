"""What is odd about a whole load: its size, its blanks, its mix of levels or its numbers.

periods   a table's totals, with one row for each day, week, month or year
compare   how far a load lies from the loads before it
changes   which counts are compared, and for which loads
reasons   changes as episodes, one for each cause
check     what a model keeps of its history
"""

from whyodd.checks.loads.check import Loads

__all__ = ["Loads"]
