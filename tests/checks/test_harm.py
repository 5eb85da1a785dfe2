"""Right cells of records are left alone, and a rule must beat chance."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyodd
from whyodd.columns import Schema
from whyodd.columns.safe_changes import is_impossible, is_plain_misspelling, is_respelling

COUNTRIES = [("Ireland", "IE"), ("Zambia", "ZM"), ("Norway", "NO"), ("Iran", "IR")]
RARE = [("Iceland", "IS")] * 3 + [("Gambia", "GM")] * 2 + [("Iraq", "IQ")]


def changes(table, fit=None):
    mended = whyodd.Detector().fit(table if fit is None else fit).mend(table)
    return [
        (table[name][row], mended[name][row])
        for name in table.columns
        for row in table[name].ne_missing(mended[name]).arg_true()
    ]


def cells_of(table, fit=None):
    return whyodd.Detector().fit(table if fit is None else fit).explain_cells(table)


def category(name):
    return Schema.infer(pl.DataFrame({name: ["alpha", "beta"] * 10})).columns[0]


@pytest.fixture
def countries(rng):
    rows = RARE + [COUNTRIES[n] for n in rng.integers(4, size=1200)]
    table = pl.DataFrame(rows, ["country", "code"], orient="row")
    return table.with_columns(amount=rng.lognormal(5, 0.5, len(table)).round(2))


@pytest.fixture
def vendors(rng):
    vendor = np.arange(1200) % 40
    return pl.DataFrame(
        {
            "vendor": [f"V{100 + n}" for n in vendor],
            "town": np.array(["Burton", "Ashfield", "Oakmouth", "Redbrook"])[vendor % 4],
            "account": [f"GB{10 + n}BANK{7919 * n + 1_234_567:012}" for n in vendor],
            "insured": np.where(vendor % 3 == 0, "Y", "N"),
            "terms": 10 + vendor,
            "amount": rng.lognormal(5, 0.3, 1200).round(2),
        }
    )


def test_a_rare_name_near_a_common_one_is_never_changed(countries):
    assert not changes(countries.drop("code"))


def test_a_name_with_a_code_of_its_own_gets_no_suggestion_now_or_later(countries):
    assert not cells_of(countries)["suggested"].count()
    assert not cells_of(countries, fit=countries[len(RARE) :])["suggested"].count()


def test_a_misspelling_that_its_code_confirms_is_mended(countries):
    row = countries["country"].index_of("Norway")
    countries[row, "country"] = "Norwey"
    assert changes(countries) == [("Norwey", "Norway")]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("town", "Ashfield"),
        ("town", None),
        ("account", "GB10BANK000001234568"),
        ("account", "GB10BANX000001234567"),
        ("insured", "N"),
        ("terms", 11),
    ],
)
def test_a_cell_that_differs_from_its_keys_is_flagged_and_kept(vendors, name, cell):
    vendors[0, name] = cell
    assert 0 in cells_of(vendors)["row"]
    assert not changes(vendors)


@pytest.mark.parametrize("moved", [3, 30])
def test_a_change_that_several_rows_of_a_key_share_is_kept(vendors, moved):
    later = vendors.clone()
    later[np.arange(30 - moved, 30) * 40, "town"] = "Buxton"
    assert not changes(later, fit=vendors)
    assert not changes(later)


def test_the_old_account_is_not_suggested_for_a_new_one(vendors):
    later = vendors.with_columns(pl.col("account").replace(vendors["account"][5], "GB77BANK3096"))
    cells = cells_of(later, fit=vendors).filter(column="account")
    assert (len(cells), cells["suggested"].count()) == (30, 0)


def test_accents_and_spacing_are_mended_without_a_key(rng):
    towns = rng.choice(["Łódź", "Saint-Denis", "New York", "Bergen"], 900).tolist()
    table = pl.DataFrame({"town": ["Lodz", "Saint Denis", "NewYork", "Bérgen", "Bergan", *towns]})
    assert changes(table.with_columns(amount=rng.normal(50, 5, len(table)))) == [
        ("Lodz", "Łódź"),
        ("Saint Denis", "Saint-Denis"),
        ("NewYork", "New York"),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_level_that_fills_its_column_follows_from_no_key(seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "price": rng.integers(100, 400, 3000) * 1000,
            "builder": [f"builder {n}" for n in rng.integers(150, size=3000)],
            "street": rng.choice(["Pave", "Grvl"], 3000, p=[0.996, 0.004]),
            "heating": rng.choice(["GasA", "GasW", "Wall"], 3000, p=[0.985, 0.01, 0.005]),
        }
    )
    assert not {"mismatch", "typo"} & set(cells_of(table)["kind"])


@pytest.mark.parametrize(
    ("typed", "name", "is_safe"),
    [
        ("birmingxam", "Birmingham", True),
        ("12 hihg street", "12 High Street", True),
        ("z?rich", "Zürich", True),
        ("path", "MATH", False),
        ("ward d", "Ward C", False),
        ("phase iv", "Phase IX", False),
        ("13 high street", "12 High Street", False),
        ("5 ne oak road", "5 NW Oak Road", False),
        ("external", "internal", False),
        ("certified", "uncertified", False),
        ("103al", "103A", False),
        ("jon@example.com", "john@example.com", False),
    ],
)
def test_what_a_plain_misspelling_is(typed, name, is_safe):
    assert is_plain_misspelling(category("place"), typed, name) == is_safe


@pytest.mark.parametrize(
    ("typed", "proper"), [("blood ab", "blood ab-"), ("size 1.5", "size 15"), ("a.b@cd", "ab@cd")]
)
def test_punctuation_that_carries_meaning_is_kept(typed, proper):
    assert not is_respelling(category("kind"), typed, proper)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(*[st.text("0123456789-. ", min_size=1, max_size=12)] * 2)
def test_no_digit_is_ever_changed_into_another(typed, proper):
    column = category("zip")
    assert typed == proper or not is_impossible(column, typed, proper, are_digits=True)
    assert not is_plain_misspelling(column, typed, proper)


def test_a_letter_among_digits_is_mended_but_not_in_an_account():
    assert is_impossible(category("zip"), "3x233", "35233", are_digits=True)
    assert not is_impossible(category("zip"), "3x233", "35233", are_digits=False)
    assert not is_impossible(category("bank account"), "3x233", "35233", are_digits=True)


def test_two_spellings_of_one_name_do_not_hide_the_typos_of_another(rng):
    jobs = ["us senator"] * 8 + ["u.s. senator"] * 8 + ["journalist"] * 300 + ["musician"] * 200
    rare = ["".join(rng.choice(list("abcdefghijklmnop"), 9)) for _ in range(60)]
    table = pl.DataFrame({"job": [*jobs, *rare, "jornalist", "musi-cian"], "fee": rng.random(578)})
    assert cells_of(table).filter(kind="typo")["suggested"].to_list() == ["journalist"]


def test_a_reference_may_get_longer_as_it_counts_up(rng):
    first, later = (
        pl.DataFrame({"ref": [f"INV-2026-{start + n}" for n in range(500)], "fee": rng.random(500)})
        for start in (90_000, 130_000)
    )
    assert cells_of(later, fit=first).filter(kind="format").is_empty()
