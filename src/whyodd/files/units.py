"""Currencies and units of measure, as they are written beside a number or below a header."""

import re

# Each code with the sign that stands for it.
SIGNS = {
    **{"USD": "$", "US$": "$", "CAD": "C$", "AUD": "A$", "BRL": "R$", "EUR": "€", "GBP": "£"},
    **{"JPY": "¥", "CNY": "¥", "INR": "₹", "KRW": "₩", "RUB": "₽", "TRY": "₺", "PLN": "zł"},
    **{"CZK": "Kč", "SEK": "kr", "NOK": "kr", "DKK": "kr", "CHF": "CHF"},
}
CURRENCIES = tuple(dict.fromkeys([*SIGNS, *SIGNS.values()]))

# Single capitals are few, since 12B and 4F are likelier seats and floors.
_SYMBOL = (
    r"[kMGcdmµμun]?(?:m|g|s|l|L|W|Wh|V|Hz|Pa|J|N|Nm|bar|mol|cal|Ω)|[kmµμ]A|[kKMGT]i?[Bb]|[kM]VA"
    r"|hPa|mAh|mmHg|°\s?[CF]?|%|‰|t|h|d|ha"
    r"|(?i:kgs?|km|cm|ml|lbs?|oz|ft|in|yd|mi|gal|psi|mph|kph|kmh|rpm|bpm|pp[mb]|dba?|kwh|hp|pcs"
    r"|[kmg]bps|secs?|mins?|hrs?|yrs?|deg\s?[cf]?|lux|px|sqft|sqm)"
)
_FACTOR = rf"(?:{_SYMBOL})(?:\^?-?[123]|[²³])?"
_MEASURE = re.compile(rf"(?:{_FACTOR}|1(?=/))(?:[/·*]{_FACTOR})*")
_WORD = re.compile(
    r"[AKCF]|(?i:(?:unit|piece|item|count|second|minute|hour|day|week|month|year|met(?:er|re)|gram"
    r"|kilogram|lit(?:er|re)|mile|volt|amp|watt|degree|dollar|euro|pound)s?|percent|utc|stk\.?"
    r"|[ymdhs]{2,4}(?:[-/.: ][ymdhs]{2,4})+)|\[.+\]"
)


def is_measure(text: str) -> bool:
    """Whether `text` is a symbol such as kg, m² or km/h."""
    return bool(_MEASURE.fullmatch(text))


def is_unit(cell: str) -> bool:
    """Whether a cell says what a column is measured in: kg, (EUR), hours or [anything]."""
    first, *others = cell.removeprefix("(").removesuffix(")").removeprefix("in ").split("/")
    is_known = is_measure(first) or first.upper() in CURRENCIES or first in CURRENCIES
    return is_known or bool(_WORD.fullmatch(first) or (others and _WORD.fullmatch(cell)))
