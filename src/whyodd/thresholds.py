"""What the whole package means by "enough rows", "a habit" and "seldom"."""

# A model stores a name or a value only if so many rows share it. Five is the usual least cell size
# in published statistics.
PRIVACY_FLOOR = 5
# The fewest rows that a pattern can rest on. Fewer may agree by accident.
COMMON_ROWS = 5
# What this share of a column's cells have is how the column is, and no error.
HABIT = 0.1
# A rule that no more than this share of rows break is still a rule.
SELDOM = 0.02
