"""What checks need to know of other rows. A check declares its totals, and the engine gathers them.

total      what every total has in common
groups     counts, sums and distinct values, by key and window of time
histograms how each day's cells are spread, column by column
tallies    how often each value goes with each key
repeats    the first row that is like each later one
spellings  how the table at hand spells what a model knows only by a hash
periods    how far the dates and counters of a later table have moved on
profile    the counts of each column: blanks, signs, levels
"""

from whyodd.totals.groups import GroupTotals
from whyodd.totals.total import Total

__all__ = ["GroupTotals", "Total"]
