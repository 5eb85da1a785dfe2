"""Which words are slips for which. No pair of words is compared unless they nearly agree."""

import re
from bisect import bisect_left
from functools import cached_property

import polars as pl
from rapidfuzz.distance import OSA, Postfix, Prefix

DIGIT_LOOKALIKES = {"O": "0", "o": "0", "I": "1", "l": "1"}
SHORTEST, LONGEST = 4, 120  # a shorter word has too many proper neighbours


class Speller:
    """Knows some words, in order of frequency. Text is folded, as by `keys.folded`."""

    def __init__(self, words: pl.Series) -> None:
        self._words = pl.DataFrame({"proper": words}).with_row_index("level").drop_nulls()

    def corrections(self, words: pl.Series, of_known: bool = False) -> pl.DataFrame:
        """Each `word` with every `level` that it may be a slip for, the commonest first."""
        if not of_known:
            words = words.filter(~words.is_in(self._words["proper"].implode()))
        frame = pl.DataFrame({"word": words})
        near = _variants(frame, "word").join(self._index, "variant").unique(["word", "level"])
        pairs = [
            (word, level)
            for word, proper, level in near.select("word", "proper", "level").rows()
            if is_mistyped(word, proper)
        ]
        pairs += [(word, level) for word in words for level in self._completions(word)]
        found = pl.DataFrame(pairs, {"word": pl.String, "level": pl.Int64}, orient="row")
        return found.unique().sort("level", "word")

    def _completions(self, word: str) -> list[int]:
        """The word that this is the start of, if it breaks off in the middle of some letters."""
        start = bisect_left(self._in_order, (word + "\0",))
        whole = [pair for pair in self._in_order[start : start + 2] if pair[0].startswith(word)]
        if len(whole) != 1 or len(word) < max(SHORTEST, len(whole[0][0]) / 3):
            return []
        return [whole[0][1]] * whole[0][0][len(word) - 1 : len(word) + 1].isalpha()

    @cached_property
    def _index(self) -> pl.DataFrame:
        return _variants(self._words.filter(pl.col("proper").str.len_chars() >= SHORTEST), "proper")

    @cached_property
    def _in_order(self) -> list[tuple[str, int]]:
        return sorted(self._words.select("proper", "level").rows())


def is_mistyped(word: str, proper: str) -> bool:
    """Whether one slip of a key makes `proper` into `word`, and no other code of the same kind.

    >>> is_mistyped("birmingxam", "birmingham"), is_mistyped("sku 1041", "sku 1042")
    (True, False)
    """
    if OSA.distance(word, proper, score_cutoff=1) != 1:
        return False
    start = Prefix.similarity(word, proper)
    end = Postfix.similarity(word[start:], proper[start:])
    typed, meant = word[start : len(word) - end], proper[start : len(proper) - end]
    if re.search(r"\d", proper + word) and len(typed) == len(meant) == 1:
        # In a code, another letter or digit makes another code, unless the two look alike.
        stem = [
            run for run in re.finditer(r"[^\W\d_]{5,}", proper) if run.start() <= start < run.end()
        ]
        return bool(stem) or DIGIT_LOOKALIKES.get(typed) == meant
    # A lone letter is a label, as in "Ward C" or 85123B.
    beside = proper[max(start - 1, 0) : start] + proper[len(proper) - end :][:1]
    is_label = (typed + meant).isalpha() and not any(map(str.isalpha, beside))
    return not (typed + meant).isdigit() and not is_label


def is_garbled(word: str, proper: str, one_slip: bool = False) -> bool:
    """Whether `word` is `proper` with a few slips, given that other cells call for `proper`."""
    differs = {*word} ^ {*proper} or {*word}
    is_close = OSA.distance(word, proper) <= max(len(proper) / 4 * (not one_slip), 1)
    return is_close and not "".join(differs).isdigit() and len(word) > 1


def _variants(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Each word whole, and with each letter left out. Words one slip apart share a `variant`."""
    word, place = pl.col(name), pl.col("place")
    frame = frame.filter(word.str.len_chars().is_between(SHORTEST - 1, LONGEST))
    frame = frame.with_columns(place=pl.int_ranges(word.str.len_chars() + 1)).explode("place")
    variant = word.str.slice(0, place) + word.str.slice(place + 1)
    return frame.select(pl.exclude("place"), variant=variant.hash())
