"""The zeros that a workbook shows but does not store: 1003 is shown as 01003, and 2.5 as 2.50."""

import re
from decimal import Decimal
from xml.etree import ElementTree

_BUILT_IN = {"2": "0.00", "4": "#,##0.00"}
_LITERAL = r'"[^"]*"|\\.|[-+ ()/]'
_CODE = re.compile(rf"(?:0|{_LITERAL})+")  # such as 00000 or 000-00-0000
_FIXED = re.compile(r"[#,]*(0+)\.(0+)")


def padding_formats(styles: bytes) -> dict[int, str]:
    """From a cell's style to its number format, for the formats that add zeros."""
    root = ElementTree.fromstring(styles)
    formats = _BUILT_IN | {
        entry.get("numFmtId", ""): entry.get("formatCode", "")
        for entry in root.iterfind("{*}numFmts/{*}numFmt")
    }
    found = {}
    for style, entry in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code = formats.get(entry.get("numFmtId", ""), "").partition(";")[0]
        if _FIXED.fullmatch(code) or (_CODE.fullmatch(code) and _count_digits(code) > 1):
            found[style] = code
    return found


def as_shown(number: Decimal, code: str) -> str | None:
    """`number` in one of the `padding_formats`; None if that would round it.

    >>> as_shown(Decimal(12345678), "000-00-0000"), as_shown(Decimal("2.5"), "#,##0.00")
    ('012-34-5678', '2.50')
    """
    if fixed := _FIXED.fullmatch(code):
        whole, decimals = len(fixed[1]), len(fixed[2])
        text = f"{number:0{(number < 0) + whole + 1 + decimals}.{decimals}f}"
        return text if Decimal(text) == number else None
    if number < 0 or number != number.to_integral_value():
        return None
    # Digits fill the zeros from the right, and the first zero takes all that are left over.
    places = _count_digits(code)
    digits = f"{int(number):0{places}}"
    surplus = len(digits) - places + 1
    pieces = iter([digits[:surplus], *digits[surplus:]])
    return "".join(
        next(pieces) if part == "0" else part.removeprefix("\\").strip('"')
        for part in re.findall(rf"0|{_LITERAL}", code)
    )


def _count_digits(code: str) -> int:
    return len(re.sub(_LITERAL, "", code))
