"""Tells digits that name something from digits that measure something."""

import re

import numpy as np
import polars as pl

_ID_WORDS = {"id", "uuid", "guid", "key", "ref", "sku"}
_CODE_WORDS = {"code", "zip", "plz", "phone", "telephone", "fax", "port", "mcc", "fips", "isbn"}
_CODE_ENDINGS = ("zip", "zipcode", "postcode", "postalcode", "barcode", "phone")  # as in MERCHZIP
_ZEEK_PORTS = ("orig_p", "resp_p")
ACCOUNT_WORDS = frozenset(
    {"account", "acct", "card", "compte", "cuenta", "iban", "konto", "nino", "passport", "ssn"}
)
# These also end the names of counts and ranks, such as education_num.
_NUMBER_WORDS = {"number", "num", "no", "nr", "#"}
_DATE_WORDS = {"date", "datum", "fecha", "dob", "dt", "datetime", "timestamp"}


def is_id_name(name: str) -> bool:
    """Whether a column is named like customerID, id_client or "Invoice No"."""
    words = name_words(name)
    return words[-1] in _ID_WORDS | _NUMBER_WORDS or words[0] == "id"


def names_codes(name: str) -> bool:
    """Whether a column is named like one of accounts, logins or codes, which are no words."""
    words = name_words(name)
    logins = {"login", "user", "username", "host", "hostname", "email", "symbol", "ticker"}
    return is_id_name(name) or words[-1] in _CODE_WORDS | logins or bool(ACCOUNT_WORDS & {*words})


def is_date_name(name: str) -> bool:
    """Whether a column is named like OrderDate or date_of_birth, but not like sales_to_date."""
    words = name_words(name)
    is_named = words[0] in _DATE_WORDS or words[-1] in _DATE_WORDS
    is_named |= bool(re.fullmatch(r"(?:birth|start|end|due|order|ship)date|\w+datum", words[-1]))
    return is_named and words[-2:-1] != ["to"] and not is_id_name(name)


def has_leading_zeros(text: pl.Series) -> bool:
    """Whether a text column holds codes such as 00420, rather than a slip or two."""
    return int(text.str.contains(r"^\s*0[0-9]+\s*$").sum()) >= max(2, 0.005 * text.count())


def numbers_are_labels(name: str, readings: np.ndarray, ordered: np.ndarray) -> bool:
    """Whether a column of numbers holds ids or codes. `ordered` is `readings`, sorted."""
    if ordered[0] < 0 or ordered[0] % 1 or not np.array_equal(ordered, np.rint(ordered)):
        return False
    words = name_words(name)
    if words[-1] in _ID_WORDS | _CODE_WORDS or words[0] == "id":
        return True
    if words[-1].endswith(_CODE_ENDINGS) or name.endswith(_ZEEK_PORTS):
        return True
    if words[-1] in ACCOUNT_WORDS | {"postal"} and _have_one_length(ordered, least_digits=4):
        return True
    variety = (np.count_nonzero(np.diff(ordered)) + 1) / len(ordered)
    if variety >= 0.95 and re.search(r"[^ab]id$", words[-1]):  # OBJECTID, but not paid or bid
        return True
    if words[-1] in _NUMBER_WORDS or words[-1].endswith(("num", "number", "nbr")):
        is_distinct = variety >= 0.95 and words[-1] in _NUMBER_WORDS
        if is_distinct or _have_one_length(ordered, least_digits=4):
            return True
    if variety <= 1 / 3 and (_are_scattered(np.unique(ordered)) or _are_long_codes(ordered)):
        return True
    if variety < 1 or len(ordered) < 10:
        return False
    too_long_to_measure = ordered[0] >= 1e15 and ordered[-1] < 1e20
    return (
        name.lower() in ("index", "idx", "row") or too_long_to_measure or _runs(readings, ordered)
    )


def has_codes_with_letters(series: pl.Series, is_text: np.ndarray, ordered: np.ndarray) -> bool:
    """Whether the text among long whole numbers is more of their kind, such as 4620009WA.

    A slip such as 12O is made once. A code with letters comes back with its merchant or product.
    """
    if not is_text.any() or np.any(ordered % 1) or ordered[len(ordered) // 20] < 1000:
        return False
    text = series.cast(pl.String).filter(is_text).str.strip_chars()
    codes = text.filter(text.str.contains(r"^[0-9A-Za-z-]+$") & text.str.contains("[0-9]{3}"))
    recurring = codes.filter(codes.is_duplicated())
    return recurring.n_unique() >= 3 and 2 * len(recurring) > len(text)


def _have_one_length(ordered: np.ndarray, least_digits: int) -> bool:
    """Nearly all of them, give or take a leading zero that was lost."""
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    return bool(10 ** (least_digits - 1) <= low and high < 100 * low)


def _are_long_codes(ordered: np.ndarray) -> bool:
    """Nothing that recurs is measured to nine digits, but for Unix times."""
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    is_time = any(low / tick > 1e9 and high / tick < 2.2e9 for tick in (1, 1e3, 1e6, 1e9))
    is_round = np.mean(np.unique(ordered) % 100 == 0) > 0.5
    return low >= 1e8 and high < 10 * low and not is_time and not is_round


def _are_scattered(distinct: np.ndarray) -> bool:
    """Whether numbers that keep recurring were handed out, as vendor numbers are.

    They are long, far apart and evenly spread. Prices would be round, and sizes skewed.
    """
    if len(distinct) < 30 or distinct[len(distinct) // 20] < 1000:
        return False
    low, middle, high = np.quantile(distinct, [0.02, 0.5, 0.98])
    shares = np.histogram(distinct, 4, (low, high))[0] / len(distinct)
    is_round = np.mean(np.isin(distinct % 10, [0, 5, 9])) > 0.5
    is_sparse = np.median(np.diff(distinct)) > 5 and high > 1.5 * low
    return bool(is_sparse and not is_round and shares.min() > 0.17 and middle > high / 3)


def is_running(series: pl.Series) -> bool:
    """Whether each cell holds the next number, as 7, 8, 10 or E-007, E-008, E-010 do."""
    text = series.cast(pl.String).str.strip_suffix(".0").drop_nulls()
    numbers = text.str.extract(r"^\D*([0-9]{1,18})\D*$").cast(pl.Int64).drop_nulls().to_numpy()
    if len(numbers) < max(0.9 * len(text), 2):
        return False
    steps, distinct = np.diff(numbers), len(np.unique(numbers))
    is_dense = np.ptp(np.quantile(numbers, [0.05, 0.95])) < distinct
    return distinct > 0.97 * len(numbers) and bool(
        is_dense or max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9
    )


def only_counts_rows(series: pl.Series) -> bool:
    """Whether an id is one only by its values, which are plain numbers that count the rows."""
    words = name_words(series.name)
    is_named = is_id_name(series.name) or words[-1] in _CODE_WORDS
    numbers = series.cast(pl.String).cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    is_plain = len(numbers) >= 10 and not has_leading_zeros(series.cast(pl.String))
    return is_plain and not is_named and _runs(numbers, np.sort(numbers))


def _runs(readings: np.ndarray, ordered: np.ndarray) -> bool:
    """Whether distinct whole numbers count the rows."""
    rows, span = len(ordered), ordered[-1] - ordered[0]
    in_order = np.array_equal(readings, ordered)
    if span < 1.05 * rows:
        return in_order or rows >= 100
    # In a sample of a long table the count has gaps, but it still climbs evenly from the start.
    line = np.linspace(0, ordered[-1], rows)
    return in_order and rows >= 10_000 and np.abs(ordered - line).max() < 0.02 * span


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|#", name)] or [""]
