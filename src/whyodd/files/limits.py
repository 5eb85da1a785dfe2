"""Bounds that keep a small file from taking all the time or memory there is."""

from whyodd.errors import FileError

LONGEST_LINE = 10_000_000  # characters, in a line of text or a quoted cell
MOST_COLUMNS = 100_000
MOST_EMPTY_LINES = 2_000_000  # in a run; a sheet has at most half as many rows
# Past these sizes a table must be dense enough, and a file not packed too tightly.
FREE_CELLS, SPARSEST = 1_000_000, 100
FREE_BYTES, TIGHTEST = 100_000_000, 100


class EmptyError(FileError):
    """A file has nothing in it."""


class LimitError(Exception):
    """What a file has too much of. Whoever knows the file's name puts it in front."""


def check_empty_lines(text: str) -> None:
    if any(end * MOST_EMPTY_LINES in text for end in ("\n", "\r", "\r\n")):
        raise LimitError(
            f"a run of {MOST_EMPTY_LINES:,} empty lines, which is the limit. Remove them."
        )


def empty(name: str, where: str = "") -> FileError:
    return EmptyError(f"{name} is empty{where}. Check how it was exported.")


def is_too_sparse(rows: int, columns: int, filled: int) -> bool:
    """Whether a table would be almost all blanks, each of which takes memory."""
    return rows * columns > max(FREE_CELLS, SPARSEST * filled)


def most_unpacked(packed: int) -> int:
    """The size to which a file that is read whole may unpack."""
    return max(FREE_BYTES, TIGHTEST * packed)


def too_tightly_packed(name: str) -> FileError:
    return FileError(
        f"{name} unpacks to over {FREE_BYTES // 10**6} MB and {TIGHTEST} times its size, and would "
        "have to be read whole. Shorten any huge cells, or save the table as CSV."
    )
