"""Which words are slips for which. No pair of words is compared unless they nearly agree."""

import re
from functools import cached_property

import polars as pl
from rapidfuzz.distance import OSA, Postfix, Prefix

DIGIT_LOOKALIKES = {"O": "0", "o": "0", "I": "1", "l": "1"}
SHORTEST, LONGEST = 4, 120  # a shorter word has too many proper neighbours
_STROKED = {"ł": "l", "ø": "o", "đ": "d", "ß": "ss"}  # Unicode has no accent to take off these


class Speller:
    """Knows some words, in order of frequency. Text is folded, as by `keys.folded`."""

    def __init__(self, words: pl.Series) -> None:
        self._words = pl.DataFrame({"proper": words}).with_row_index("level").drop_nulls()

    def corrections(self, words: pl.Series, of_known: bool = False) -> pl.DataFrame:
        """Each `word` with every `level` that it may be a slip for, the commonest first."""
        if not of_known:
            words = words.filter(~words.is_in(self._words["proper"].implode()))
        # Codes have hundreds of neighbours that differ by a digit. Those are no slips, so one of
        # the two must have lost something else.
        variants, index = _variants(pl.DataFrame({"word": words}), "word"), self._index
        sides = (variants.filter("lost_letter"), index), (variants, index.filter("lost_letter"))
        near = pl.concat(a.join(b, "variant") for a, b in sides).unique(["word", "level"])
        pairs = [
            (word, level)
            for word, proper, level in near.select("word", "proper", "level").rows()
            if is_mistyped(word, proper)
        ]
        found = pl.DataFrame(pairs, {"word": pl.String, "level": pl.Int64}, orient="row")
        found = pl.concat([found, self._completions(words), self._respellings(words)])
        return found.unique().sort("level", "word")

    def _respellings(self, words: pl.Series) -> pl.DataFrame:
        """Each word that has the letters of a known one, whatever their accents and spacing."""
        typed = pl.DataFrame({"word": words, "letters": bare_letters(words)})
        same = typed.join(self._by_letters, "letters").filter(pl.col("word") != pl.col("proper"))
        return same.select("word", pl.col("level").cast(pl.Int64))

    @cached_property
    def _by_letters(self) -> pl.DataFrame:
        known = self._words.with_columns(letters=bare_letters(self._words["proper"]))
        return known.filter(pl.col("letters").str.len_chars() >= SHORTEST)

    def _completions(self, words: pl.Series) -> pl.DataFrame:
        """Each word that starts just one known word, and breaks off amid its letters."""
        following = self._in_order["proper"].search_sorted(words, "right")
        known = pl.concat([self._in_order, self._in_order.clear(2)])
        frame = known[following].with_columns(word=words, second=known["proper"][following + 1])
        word, whole, size = pl.col("word"), pl.col("proper"), pl.col("word").str.len_chars()
        return frame.filter(
            whole.str.starts_with(word) & ~pl.col("second").str.starts_with(word).fill_null(False),
            size >= pl.max_horizontal(SHORTEST, whole.str.len_chars() / 3),
            whole.str.slice(size - 1, 2).str.contains(r"^\p{L}{2}$"),
        ).select("word", pl.col("level").cast(pl.Int64))

    @cached_property
    def _index(self) -> pl.DataFrame:
        return _variants(self._words.filter(pl.col("proper").str.len_chars() >= SHORTEST), "proper")

    @cached_property
    def _in_order(self) -> pl.DataFrame:
        return self._words.sort("proper")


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
    is_substitution = len(typed) == len(meant) == 1
    if re.search(r"\d", proper + word) and (is_substitution or (typed + meant).isalpha()):
        # In a code, another letter or digit makes another code, unless the two look alike.
        return word_length(proper, start) > SHORTEST or DIGIT_LOOKALIKES.get(typed) == meant
    # A lone letter is a label, as in "Ward C" or 85123B.
    beside = proper[max(start - 1, 0) : start] + proper[len(proper) - end :][:1]
    is_label = (typed + meant).isalpha() and not any(map(str.isalpha, beside))
    return not (typed + meant).isdigit() and not is_label


def is_short_rhyme(word: str, proper: str) -> bool:
    """Whether one letter of a short word is another, as in many right pairs: Iona and Iowa."""
    start = Prefix.similarity(word, proper)
    is_substitution = len(word) == len(proper) and word[start + 1 :] == proper[start + 1 :]
    return is_substitution and word[start].isalpha() and 0 < word_length(proper, start) <= SHORTEST


def word_length(text: str, place: int) -> int:
    """The length of the run of letters that `place` lies in, or just after."""
    runs = re.finditer(r"[^\W\d_]+", text)
    return next((len(run[0]) for run in runs if run.start() <= place <= run.end()), 0)


def is_garbled(word: str, proper: str, one_slip: bool = False) -> bool:
    """Whether `word` is `proper` with a few slips, given that other cells call for `proper`."""
    differs = {*word} ^ {*proper} or {*word}
    # Letters among digits cannot be another proper value, so more of them may have slipped in.
    most = 1 if one_slip else len(proper) / (2 if proper.isdigit() else 4)
    is_close = OSA.distance(word, proper) <= max(most, 1)
    # A faulty key or a lost accent spoils one letter wherever it stands. That is a single slip.
    if len(word) == len(proper) > SHORTEST:
        is_close |= len({pair for pair in zip(word, proper, strict=True) if len({*pair}) > 1}) == 1
    return is_close and not "".join(differs).isdigit() and len(word) > 1


def bare_letters(words: pl.Series) -> pl.Series:
    """Without accents, and without the marks between letters. The - of "AB-" or "1-2" is kept."""
    bare = words.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.replace_many(_STROKED)
    for _ in range(2):  # one letter may stand between two marks
        bare = bare.str.replace_all(r"(\p{L})[-\s.,'\u2010-\u2019]+(\p{L})", "$1$2")
    return bare.str.replace(r"(\p{L})[.,]$", "$1")


def _variants(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Each word whole, and with each letter left out. Words one slip apart share a `variant`."""
    word, place = pl.col(name), pl.col("place")
    frame = frame.filter(word.str.len_chars().is_between(SHORTEST - 1, LONGEST))
    frame = frame.with_columns(place=pl.int_ranges(word.str.len_chars() + 1)).explode("place")
    variant = word.str.slice(0, place) + word.str.slice(place + 1)
    lost_letter = word.str.slice(place, 1).str.contains(r"\D")
    return frame.select(pl.exclude("place"), variant=variant.hash(), lost_letter=lost_letter)
