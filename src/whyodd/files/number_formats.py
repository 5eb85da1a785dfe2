"""What a workbook shows but does not store: 1003 as 01003, 2.5 as 2.50, and 0.125 as 12.5%."""

import re
from decimal import Decimal
from xml.etree import ElementTree

_BUILT_IN = {"2": "0.00", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_LITERAL = r'"[^"]*"|\\.|[-+ ()/]'
_CODE = re.compile(rf"(?:0|{_LITERAL})+")  # such as 00000 or 000-00-0000
_FIXED = re.compile(r"[#,]*(0+)\.(0+)")


def padding_formats(styles: bytes) -> dict[int, str]:
    """From a cell's style to its number format, for the formats that add zeros."""
    return {
        style: code
        for style, code in _formats(styles).items()
        if _FIXED.fullmatch(code) or (_CODE.fullmatch(code) and _count_digits(code) > 1)
    }


def percent_formats(styles: bytes) -> dict[int, str]:
    """Likewise, for the formats that show 0.125 as 12.5%."""
    return {style: code for style, code in _formats(styles).items() if _is_percent(code)}


def _formats(styles: bytes) -> dict[int, str]:
    """The part of each style's format that is for positive numbers."""
    root = ElementTree.fromstring(styles)
    formats = _BUILT_IN | {
        entry.get("numFmtId", ""): entry.get("formatCode", "")
        for entry in root.iterfind("{*}numFmts/{*}numFmt")
    }
    codes = (
        formats.get(entry.get("numFmtId", ""), "") for entry in root.iterfind("{*}cellXfs/{*}xf")
    )
    return {style: code.partition(";")[0] for style, code in enumerate(codes)}


def _is_percent(code: str) -> bool:
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code)


def as_percentage(number: Decimal, decimals: int = 0) -> str:
    """With at least so many decimals, and with all the 15 digits that a spreadsheet keeps."""
    percent = Decimal(f"{number * 100:.15g}").normalize()
    return f"{percent:.{max(decimals, -int(percent.as_tuple().exponent))}f}%"


def as_shown(number: Decimal, code: str) -> str | None:
    """`number` in one of the formats above; None if that would round it.

    >>> as_shown(Decimal(12345678), "000-00-0000"), as_shown(Decimal("2.5"), "#,##0.00")
    ('012-34-5678', '2.50')
    """
    if _is_percent(code):
        return as_percentage(number, len(zeros[1]) if (zeros := re.search(r"\.(0+)", code)) else 0)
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
