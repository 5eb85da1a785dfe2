"""What the whole package means by "enough rows", "a habit" and "seldom"."""

# So many rows are no accident, and give none of them away: a model names only what they share.
COMMON_ROWS = 5
# What this share of a column's cells have is how the column is, and no error.
HABIT = 0.1
# A rule that no more than this share of rows break is still a rule.
SELDOM = 0.02
