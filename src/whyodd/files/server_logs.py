"""The logs of Zeek and of web servers, which have one record on each line."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files.batches import Batch
from whyodd.files.names import column_names
from whyodd.files.streams import File

_TEXT = r'(?:[^"\\]|\\.)*'  # between quotes
# The common format; the combined one adds a referrer and an agent. Some put their own name first.
_VISIT = (
    r"^(?:(?P<server>\S+) )??(?P<client>\S+(?:, \S+)*) (?P<ident>[^\s.:]+) (?P<user>\S+|[^\[]+?) "
    r"\[(?P<time>\d\d?/\w{3}/\d{4}:[^\]]+|\d{4}-\d\d-\d\d[^\]]+)\] "
    rf'"(?:(?P<method>[A-Z]+) )?(?P<path>{_TEXT}?)(?: (?P<protocol>HTTP/[\d.]+))?" '
    r"(?P<status>\d{3}|-) (?P<bytes>\d{1,18}|-)"
    rf'(?: "(?P<referrer>{_TEXT})" "(?P<agent>{_TEXT})(?:"|$))?(?: +(?P<extra>\S.*?))?\s*$'
)
_OPTIONAL = "server", "referrer", "agent", "extra"
_SYSLOG = re.compile(
    r"<\d{1,3}>|(?:[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) [^\s,;]+ [^\s,;]+: "
)


def is_zeek(start: str) -> bool:
    return start.startswith(("#separator", "#fields\t"))


def is_web_log(start: str) -> bool:
    lines = _first_lines(start)
    return 2 * int(pl.Series(lines, dtype=pl.String).str.contains(_VISIT).sum()) > len(lines)


def refuse_syslog(name: str, start: str) -> None:
    lines = _first_lines(start)
    is_entry = [bool(_SYSLOG.match(line)) for line in lines]
    if lines and is_entry[0] and 2 * sum(is_entry) > len(lines):
        raise FileError(
            f"{name} is a syslog of free text, which has no columns to judge. Export its fields "
            "as JSON Lines or CSV, such as with journalctl --output=json."
        )


def _first_lines(start: str) -> list[str]:
    return [line[:10_000] for line in re.split(r"[\r\n]+", start, maxsplit=20)[:20] if line.strip()]


def read_web_log(file: File) -> Iterator[Batch]:
    seen: set[str] = set()
    file.reading.has_optional_columns = True
    for text, lines in _without_remarks(file):
        frame = text.str.extract_groups(_VISIT).struct.unnest()
        _require(file, frame["time"].is_not_null(), text, lines, "in a web server's log format")
        seen.update(name for name in _OPTIONAL if frame[name].count())
        frame = frame.drop(set(_OPTIONAL) - seen)
        frame = frame.with_columns(pl.col("bytes").replace("-", "0"))  # no body was sent
        frame = frame.select(pl.all().replace(["-", ""], None))
        yield Batch(frame.cast({"status": pl.Categorical, "bytes": pl.Int64}), lines)


def read_zeek(file: File) -> Iterator[Batch]:
    """Its header declares the separator, the names, the types, and how a blank is written."""
    start = re.sub(r"\r\n?", "\n", file.start(2**18))
    header = dict(re.findall(r"(?m)^#(\w+).(.*?) *$", start)[::-1])  # of joined logs, the first
    separator = codecs.decode(header.get("separator", r"\t").strip().encode(), "unicode_escape")
    if "fields" not in header:
        raise FileError(f"{file.name} is a Zeek log without its #fields line. Put that back.")
    names = column_names(header["fields"].split(separator))
    types = dict(zip(names, header.get("types", "").split(separator), strict=False))
    blanks = [header.get("unset_field", "-"), header.get("empty_field", "(empty)"), ""]
    for text, lines in _without_remarks(file, fields=f"#fields{separator}{header['fields']}"):
        cells = text.str.split(separator)
        _require(file, cells.list.len() == len(names), text, lines, f"a row of {len(names)} cells")
        columns = (cells.list.get(place).alias(name) for place, name in enumerate(names))
        typed = [
            _declared(column.replace(blanks, None), types.get(column.name)) for column in columns
        ]
        yield Batch(pl.DataFrame(typed), lines)


def _declared(text: pl.Series, zeek_type: str | None) -> pl.Series:
    """In its declared type. If a cell is not of that type, all stay text, and it can be found."""
    with suppress(pl.exceptions.InvalidOperationError):
        if zeek_type in ("count", "int", "port"):
            return text.cast(pl.Int64)
        if zeek_type in ("double", "interval"):
            return text.cast(pl.Float64)
        if zeek_type == "time":
            microseconds = (text.cast(pl.Float64) * 1e6).round().cast(pl.Int64)
            return microseconds.cast(pl.Datetime("us", "UTC"))
    return text


def _without_remarks(
    file: File, fields: str | None = None
) -> Iterator[tuple[pl.Series, np.ndarray]]:
    """Runs of the lines that hold a record, with their numbers. Zeek's `fields` may not change."""
    for text, lines in file.numbered_lines():
        if fields:
            is_same = ~text.str.starts_with("#fields") | (text == fields)
            _require(file, is_same, text, lines, "the header that the log began with")
        is_record = ~text.str.starts_with("#").to_numpy()
        if is_record.any():
            yield text.filter(is_record), lines[is_record]


def _require(
    file: File, is_right: pl.Series, text: pl.Series, lines: np.ndarray, what: str
) -> None:
    if len(wrong := (~is_right).arg_true()):
        raise file.bad_line(lines[wrong[0]], text[wrong[0]], what)
