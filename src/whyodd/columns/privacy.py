"""Decides which categories stand for people or accounts.

A model and a report are passed on, so they hold no list of such a column's levels. Its levels are
still learned from, so a wrong "private" costs only a few names in reasons, while a wrong "public"
gives people away. Doubt therefore counts as private.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyodd.columns.categories import FEW_LEVELS, CategoryColumn
from whyodd.columns.cells import Cells
from whyodd.columns.column import Kind
from whyodd.columns.identifiers import ACCOUNT_WORDS, name_words
from whyodd.columns.schema import Schema
from whyodd.thresholds import COMMON_ROWS, SELDOM

_PEOPLE = frozenset(
    """
    agent applicant approver assignee author beneficiary borrower buyer by cardholder cashier clerk
    client contact contractor customer doctor donor driver employee guest holder manager member
    merchant nurse officer operator owner passenger patient payee payer person physician recipient
    rep requester reviewer salesperson seller sender staff student subscriber supervisor supplier
    teacher technician tenant user vendor who worker
    address email mail host hostname login mobile phone street tax telephone
    forename firstname fullname lastname surname username
    cliente empleado employe fournisseur kunde lieferant mitarbeiter naam nachname nom nombre nome
    prenom vorname
    """.split()  # noqa: SIM905
)
_THINGS = frozenset(
    """
    airport borough brand category city class color colour continent country county currency
    department district genre genus group industry kind language level method mode model plan port
    product protocol province region sector segment size species state status town type unit zone
    """.split()  # noqa: SIM905
)
# In "customer_id" and "city name", the word before these says what the column is about.
_ENDINGS = frozenset({"id", "name", "no", "nr", "num", "number", "code", "key", "ref", "#"})
_PERSONAL = re.compile(r"\w@\w|(?:\d[-. ()]{0,2}){7}")  # an e-mail address, or a long number
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|^\d{4} ?- ?\d{4}$")


def with_private_levels_hidden(schema: Schema, sample: Cells) -> Schema:
    """Each level keeps its number, so cells that were already read stay valid."""
    categories = {
        place: column
        for place, column in enumerate(schema.used)
        if isinstance(column, CategoryColumn)
    }
    private = {place for place, column in categories.items() if stands_for_people(column)}
    # A nickname or a desk that goes with just one person names that person.
    few = [place for place in private if categories[place].size <= 2 * FEW_LEVELS]
    private |= {
        place
        for place in categories.keys() - private
        if any(_go_one_to_one(sample.values[place], sample.values[other]) for other in few)
    }
    hidden = {categories[place].name: categories[place].hidden() for place in private}
    return replace(schema, columns=tuple(hidden.get(c.name, c) for c in schema.columns))


def stands_for_people(column: CategoryColumn) -> bool:
    """By the form of its levels, then by its name, and then by their number."""
    if column.kind is Kind.BOOLEAN:
        return False
    if column.is_address or _share(column.levels, _is_personal) > 0.3:
        return True
    words = name_words(column.name)
    if _is_named_after_things(_subject(column.name)):
        return False
    if is_named_after_people(column.name) or words[-1] in ("name", "id"):
        return True
    return column.size > FEW_LEVELS or _are_full_names(column.levels)


def _subject(name: str) -> str:
    return next((word for word in reversed(name_words(name)) if word not in _ENDINGS), "")


def _is_named_after_things(word: str) -> bool:
    """Also where words run together, as in MERCHSTATE."""
    stems = {word, word.removesuffix("s")}
    return bool(stems & _THINGS) or word.endswith(("state", "type", "city", "country", "status"))


def is_named_after_people(name: str) -> bool:
    """Or after accounts. Also where words run together, as in CUSTOMERID."""
    word = _subject(name)
    stems = {word, word.removesuffix("s"), *(word.removesuffix(end) for end in _ENDINGS)}
    return bool(stems & (_PEOPLE | ACCOUNT_WORDS))


def _is_personal(level: str) -> bool:
    return bool(_PERSONAL.search(level)) and not _DATE.search(level)


def _are_full_names(levels: tuple[str, ...]) -> bool:
    """People's names share few words, unlike "North East" and "North West"."""
    words = [word for level in levels for word in level.lower().replace(",", " ").split()]
    are_varied = len(levels) > 2 and len(set(words)) > 0.75 * len(words)
    return are_varied and _share(levels, _is_full_name) > 0.8


def _is_full_name(level: str) -> bool:
    words = level.replace(",", " ").split()
    is_capitalised = all(word[0].isupper() for word in words[:1] + words[-1:])
    return 2 <= len(words) <= 4 and is_capitalised and not re.search(r"[\d&/()]", level)


def _share(levels: tuple[str, ...], test: Callable[[str], bool]) -> float:
    commonest = levels[:200]
    return sum(map(test, commonest)) / max(len(commonest), 1)


def _go_one_to_one(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each level of one column goes with a single level of the other, but for slips."""
    is_filled = np.isfinite(first + second)
    pairs, rows = np.unique(first[is_filled] + 1j * second[is_filled], return_counts=True)
    common = pairs[rows >= COMMON_ROWS]
    is_paired = len(np.unique(common.real)) == len(np.unique(common.imag)) == len(common) > 2
    return bool(is_paired and rows[rows < COMMON_ROWS].sum() <= 5 * SELDOM * rows.sum())
