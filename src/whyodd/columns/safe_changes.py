"""Which changes to a cell are safe to make unseen. Text is folded, as by `keys.folded`.

A wrong change destroys data. So a number, a date and a blank are never changed, and nor is
anything that could be another right value: in a code, one character is the whole difference.
"""

import re
from itertools import pairwise

import polars as pl
from rapidfuzz.distance import OSA, Hamming, Levenshtein

from whyodd.columns.column import Column
from whyodd.columns.identifiers import ACCOUNT_WORDS, name_words, names_codes
from whyodd.columns.misspellings import SHORTEST, bare_letters
from whyodd.columns.spelling import TRUTHS, level_key

# One character sets these apart from another right value: 5B, Ward C, Oak St, Phase III.
_LABEL = re.compile(r"\S*\d\S*|\b(?:\w|[A-Z]\w|\w\w$|[IVX]+|[ivx]+)\b")


def is_respelling(column: Column, word: str, proper: str) -> bool:
    """Whether two cells differ only in accents, spacing or punctuation that carries no meaning.

    That needs no further evidence. An accent may be added, but none is taken away, since the rarer
    spelling may be the careful one.
    """
    if (word + proper).isascii() and re.sub(r"\W", "", word) != re.sub(r"\W", "", proper):
        return False  # most pairs are told apart by this, which is far quicker
    typed, meant = bare_letters(pl.Series([word, proper]))
    loses_accents = _accents(word) > _accents(proper)
    is_same = typed == meant and len(meant) >= SHORTEST
    same_codes = re.findall(r"\S*\d\S*", word) == re.findall(r"\S*\d\S*", proper)
    return is_same and same_codes and _holds_words(column, word, proper) and not loses_accents


def is_plain_misspelling(column: Column, word: str, name: str) -> bool:
    """Whether a few letters have slipped in the words of `name`. It needs a key to agree."""
    proper = level_key(name)
    if is_respelling(column, word, proper):
        return True
    if len(proper) <= SHORTEST or proper in TRUTHS or not _holds_words(column, word, proper):
        return False
    edits = Levenshtein.editops(proper, word)
    labels = [match.span() for match in _LABEL.finditer(" ".join(name.split()))]
    for edit in edits:
        is_insertion = edit.tag == "insert"  # which may lengthen the word before it
        if any(start <= edit.src_pos < end + is_insertion for start, end in labels):
            return False
    if OSA.distance(word, proper) == 1:
        return True
    # Two new letters in a row make another word: "internal" and "external", "active", "inactive".
    return all(
        second.src_pos > first.src_pos + 1
        or (first.tag == second.tag == "replace" and word[first.dest_pos] == word[second.dest_pos])
        for first, second in pairwise(edits)
    )


def is_impossible(column: Column, word: str, proper: str, are_digits: bool) -> bool:
    """Whether a cell is no value of its column at all, and what is left of it is `proper`.

    That is "3x233" where all values `are_digits`, or "yxs". It needs a key to agree.
    """
    is_account = bool(ACCOUNT_WORDS & set(name_words(column.name)))
    if is_account or not column.is_category or len(word) != len(proper):
        return False
    if proper in TRUTHS:
        return len(proper) > 2 and Hamming.distance(word, proper) == 1
    strays = [typed for typed, meant in zip(word, proper, strict=True) if typed != meant]
    has_length = SHORTEST < len(proper) <= 10  # a longer number may be an account under any name
    return are_digits and "".join(strays).isalpha() and has_length


def _holds_words(column: Column, word: str, proper: str) -> bool:
    """Whether two cells are words with the same digits, and no e-mail address, link or login."""
    same_digits = re.findall(r"\d+", word) == re.findall(r"\d+", proper)
    is_address = re.search(r"[@_]|\w\.[a-z]{2,}", proper)
    return column.is_category and not names_codes(column.name) and same_digits and not is_address


def _accents(text: str) -> int:
    return sum(letter.isalpha() and not letter.isascii() for letter in text)
