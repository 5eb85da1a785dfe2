"""IP addresses. They look like numbers or dates with dots, but they are names."""

import ipaddress
from contextlib import suppress

import polars as pl

from whyodd.columns.spelling import probe

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])"
_VERSION_4 = rf"^{_OCTET}(?:\.{_OCTET}){{3}}(?::[0-9]{{1,5}}|/[0-9]{{1,2}})?$"  # a port or a prefix
_MAYBE_VERSION_6 = r"^[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*$"


def holds_addresses(series: pl.Series) -> bool:
    cells = probe(series) if series.dtype == pl.String else []
    if not any(cell.count(".") == 3 or cell.count(":") >= 2 for cell in cells):
        return False
    return 0.8 * len(cells) < is_address(pl.Series(cells).str.to_lowercase()).sum()


def is_address(text: pl.Series) -> pl.Series:
    """For each cell of lower-case text."""
    return (text.str.contains(_VERSION_4) | text.is_in(list(_version_6(text)))).fill_null(False)


def canonical(text: pl.Series) -> pl.Series:
    """One spelling for each address: 010.0.0.01 is 10.0.0.1, and 2001:db8:0::1 is 2001:db8::1."""
    unpadded = text.str.replace_all(r"\b0+([0-9])", "$1")
    text = unpadded.zip_with(text.str.contains(_VERSION_4).fill_null(False), text)
    spellings = _version_6(text)
    return text.replace(spellings) if spellings else text


def _version_6(text: pl.Series) -> dict[str, str]:
    """The shortest spelling of each such address among the cells."""
    found = {}
    for cell in text.filter(text.str.contains(_MAYBE_VERSION_6)).unique():
        with suppress(ValueError):
            address = ipaddress.IPv6Address(cell)
            found[cell] = str(address.ipv4_mapped or address)
    return found
