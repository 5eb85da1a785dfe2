import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.columns.keys import folded, text_keys
from whyodd.columns.misspellings import Speller, is_mistyped

WORDS = st.lists(st.text("ab 1", min_size=3, max_size=6), min_size=1, max_size=12, unique=True)


@pytest.mark.parametrize(
    ("word", "proper", "expected"),
    [
        ("opn", "open", True),
        ("oustide", "outside", True),
        ("nho66", "nh066", True),
        ("sku 1041", "sku 1042", False),
        ("ward c", "ward b", False),
        ("ak_hf-1", "al_hf-1", False),
        ("austria", "australia", False),
    ],
)
def test_what_counts_as_a_typo(word, proper, expected):
    assert is_mistyped(word, proper) is expected


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(WORDS, WORDS)
def test_the_index_finds_every_pair_that_comparing_all_would(known, words):
    found = set(Speller(pl.Series(known)).corrections(pl.Series(words), of_known=True).rows())
    pairs = ((word, level) for word in words for level in range(len(known)))
    assert found >= {(w, n) for w, n in pairs if len(known[n]) > 3 and is_mistyped(w, known[n])}


def test_keys_match_across_spellings_and_never_change():
    keys = text_keys(folded(pl.Series([" Acme  Ltd", "acme ltd", "007", "7", "n/a", None])))
    assert keys.tolist() == [keys[0]] * 2 + [keys[2]] * 2 + [0, 0]
    assert keys[0] == 0x6CE43F63574774D6
