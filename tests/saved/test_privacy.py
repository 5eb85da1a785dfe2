"""Neither a model nor a report lists people or accounts."""

import pickle
import string

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import whyodd
from whyodd.columns import Schema
from whyodd.columns.hashing import text_keys
from whyodd.columns.keys import folded
from whyodd.columns.privacy import with_private_levels_hidden
from whyodd.engine import tables

PERSONAL = ["who", "contact", "tax", "paid_into", "desk"]


def payroll(people):
    """Made-up strings, twelve months each. The first row has another's e-mail address."""
    rng = np.random.default_rng(0)

    def word(size):
        return "".join(rng.choice(list(string.ascii_lowercase), size))

    table = pl.DataFrame(
        {
            "who": [f"{word(6).title()} {word(8).title()}" for _ in range(people)],
            "contact": [f"{word(9)}@example.com" for _ in range(people)],
            "tax": [f"{n}-{n % 89 + 10}-{n * 9}" for n in rng.choice(800, people, False) + 150],
            "paid_into": rng.integers(3 * 10**9, 10**10, people),
            "desk": [word(7) for _ in range(people)],
            "salary": rng.lognormal(8.2, 0.3, people).round(2),
            "team": rng.choice(["sales", "support", "finance"], people),
        }
    )[np.repeat(np.arange(people), 12)]
    table[0, "contact"] = table["contact"][50]
    return table.with_columns(paid=(pl.col("salary") * rng.normal(0.7, 0.02, len(table))).round(2))


@pytest.fixture(scope="module", params=[15, 120])
def fitted(request):
    table = payroll(request.param)
    return table, whyodd.Detector().fit(table)


def leaks(table, content):
    values = {str(value).lower() for name in PERSONAL for value in table[name]}
    return [value for value in values if value.encode() in content.lower()]


def test_the_model_holds_no_name_and_no_whole_hash(fitted, tmp_path):
    table, detector = fitted
    detector.save(path := tmp_path / "model")
    assert not leaks(table, path.read_bytes())
    assert not leaks(table, pickle.dumps(detector))
    stored = [a for a in safetensors.numpy.load_file(path).values() if a.dtype == np.uint64]
    for name in PERSONAL:
        assert not np.isin(text_keys(folded(table[name])), np.concatenate(stored)).any()


def test_the_report_names_only_the_listed_rows(fitted, tmp_path):
    table, detector = fitted
    whyodd.write_report(detector, table, path := tmp_path / "report.html", top=1)
    listed = table.filter(detector.explain(table)["flagged"])["who"].append(table["who"][50:51])
    others = table.filter(~pl.col("who").is_in(listed.implode()))
    assert len(others) > len(table) / 2
    assert not leaks(others, path.read_bytes())


def test_a_suggestion_comes_from_the_table_at_hand(fitted, tmp_path, monkeypatch):
    table, detector = fitted
    detector.save(path := tmp_path / "model")
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    # The rows that know the address lie in another slice than the row that lacks it.
    apart = pl.concat([table[:1], table[12:], table[1:12]])
    cells = whyodd.load(path).explain_cells(apart).filter(row=0, column="contact")
    assert cells["suggested"].item() == table["contact"][1]
    [alone] = detector.explain_cells(table[:1]).filter(column="contact").to_dicts()
    assert (alone["expected"], alone["suggested"]) == ("the value that it had at fit", None)


def test_a_name_alone_gives_nothing_away(fitted):
    table, detector = fitted
    blanks = {name: pl.lit(None, table[name].dtype) for name in table.columns if name != "who"}
    told = detector.explain_cells(table[12:24].with_columns(**blanks)).write_csv()
    assert not any(str(table[name][12]) in told for name in blanks)


def test_a_typo_in_a_private_column_is_found_beside_the_proper_spelling(fitted):
    table, _ = fitted
    names = table.select("who", "paid")
    later = names.clone()
    later[30, "who"] = names["who"][30][:-2] + names["who"][30][-1]
    cells = whyodd.Detector().fit(names).explain_cells(later).filter(row=30, kind="typo")
    assert cells["suggested"].item() == names["who"][30]


@pytest.mark.parametrize(
    ("name", "levels", "is_private"),
    [
        ("approved_by", ["kd", "ls", "mt"], True),
        ("CUSTOMERNO", ["c1", "c2", "c3"], True),
        ("x", ["+47 22 00 00 01", "+47 22 00 00 02"], True),
        ("x", [f"word{chr(97 + n % 26)}{n}" for n in range(60)], True),
        ("customer_type", ["retail", "trade"], False),
        ("x", ["North East", "North West", "South East", "South West"], False),
        ("city", [f"city {n}" for n in range(60)], False),
        ("student", ["yes", "no"], False),
    ],
)
def test_which_columns_are_private(name, levels, is_private):
    table = pl.DataFrame({name: levels * 10})
    schema = Schema.infer(table)
    [column] = with_private_levels_hidden(schema, schema.parse(table)).columns
    assert column.is_private == is_private


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("abAB 1.0é-", max_size=5), min_size=2, max_size=8))
def test_hidden_levels_are_read_as_named_ones_are(spellings):
    spellings = [text for text in spellings if not text.strip().startswith("0")]
    table = pl.DataFrame({"x": [*spellings, "other", "more"] * 6})
    [column] = Schema.infer(table, whyodd.columns.Hints(categorical=("x",))).columns
    later = pl.DataFrame({"x": [*(text.upper() + " " for text in spellings), "new", None]})
    named, hidden = (Schema((own,)).parse(later) for own in (column, column.hidden()))
    np.testing.assert_array_equal(named.values, hidden.values)
    np.testing.assert_array_equal(named.states, hidden.states)


def test_the_header_stays_short_however_many_levels_are_named(tmp_path):
    table = pl.DataFrame({"product": [f"{n} {'long name ' * 40}" for n in range(300)] * 5})
    whyodd.Detector().fit(table).save(path := tmp_path / "model")
    content = path.read_bytes()
    assert b"long name" in content
    assert b"long name" not in content[: 8 + int.from_bytes(content[:8], "little")]
