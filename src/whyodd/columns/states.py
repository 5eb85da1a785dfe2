"""What kind of reading a cell gave."""

from enum import IntEnum


class State(IntEnum):
    OK = 0
    MISSING = 1
    UNREADABLE = 2  # text in a number or date column
    INFINITE = 3
    CODE = 4  # a stand-in for "no reading", such as -200 or 999
    NEW = 5  # a level never seen at fit, in a column where none was expected
    CHANGED = 6  # differs from a column that was constant at fit
    OUT_OF_PERIOD = 7  # a plausible date or count before or after those seen at fit
    ABSENT = 8  # the table no longer has the column
