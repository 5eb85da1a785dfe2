"""Verdicts in Python. `bills` has surcharges, heavy parcels and words among the days."""

import copy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import whyodd
from whyodd.verdicts.cases import Case
from whyodd.verdicts.dismissals import Dismissals


def rows_of(table, kind):
    return table["kind"].eq(kind).arg_true().to_list()


def flagged(detector, table):
    return set(np.flatnonzero(detector.predict(table) == -1).tolist())


def reviewed(detector, table, verdicts):
    return copy.copy(detector).review(table, verdicts)


def test_no_verdict_changes_no_score(auditor, bills):
    same = reviewed(auditor, bills(), {})
    assert np.array_equal(same.outlier_score(bills(2)), auditor.outlier_score(bills(2)))


SURCHARGES = "units, price, total"  # the pattern's name


@pytest.mark.parametrize(
    ("kind", "verdicts"),
    [
        ("heavy", {20: False, 40: False, 60: False}),
        ("heavy", {"weight": False}),
        ("surcharge", {SURCHARGES: False}),
    ],
)
def test_fine_quiets_that_kind_next_month_and_nothing_else(auditor, bills, kind, verdicts):
    later = bills(2)
    taught, before = reviewed(auditor, bills(), verdicts), flagged(auditor, later)
    assert set(rows_of(later, kind)) < before
    assert flagged(taught, later) == before - set(rows_of(later, kind))


def test_a_far_worse_case_the_other_side_and_a_second_fault_are_still_flagged(auditor, bills):
    now, later = bills(), bills(2)
    fine = dict.fromkeys([SURCHARGES, *rows_of(now, "heavy")[:3]], False)
    taught = reviewed(auditor, now, fine)
    later[1, "weight"], later[20, "days"] = 9000, "never"
    for row, times in (2, 2), (3, 0.88):
        later[row, "total"] = f"${times * later[row, 'units'] * later[row, 'price']:,.2f}"
    assert {1, 2, 3, 20} <= flagged(taught, later)
    assert taught.explain(later)["columns"][20].to_list() == ["days"]


def invoices(month=0, rows=800):
    """As text, so that any cell can be spoiled. Each vendor has one account."""
    rng, vendor = np.random.default_rng(month), np.arange(rows) % 40
    units, price = rng.integers(1, 20, rows), rng.uniform(20, 200, rows).round(2)
    sent = np.datetime64("2026-01-01") + rng.integers(28, size=rows)
    table = {
        "invoice": [f"INV-{2000 * month + row:06}" for row in range(rows)],
        "sent": sent,
        "paid": sent + rng.integers(2, 9, rows),
        "vendor": [f"V{100 + number}" for number in vendor],
        "account": [f"GB{10 + number}BANK{7919 * number + 1_234_567:012}" for number in vendor],
        "town": rng.choice(["Ashfield", "Oakmouth", "Redbrook"], rows),
        "weight": rng.normal(50, 8, rows).round(1),
        "units": units,
        "price": price,
        "total": (units * price).round(2),
    }
    return pl.DataFrame(table).cast(pl.String)


@pytest.fixture(scope="module")
def clerk():
    return whyodd.Detector().fit(invoices())


def spoiled(table, column, cells):
    """`cells` go into the rows from 1 on."""
    for row, cell in enumerate(cells, start=1):
        table[row, column] = cell
    return table


NEW_ACCOUNTS = [f"GB77BANK{number:012}" for number in range(14)]
BROKEN_RULES = {  # the column, cells that are fine, and other cells that break the same rule
    "text": ("total", ["TBD", "pending", "see note"], ["#REF!", "9O00", "inf"]),
    "mismatch": ("account", NEW_ACCOUNTS[:7], NEW_ACCOUNTS[7:10]),
    "another vendor's": ("account", NEW_ACCOUNTS[:3], [*NEW_ACCOUNTS[1:3], NEW_ACCOUNTS[0]]),
    "typo": ("town", ["Ashfeild", "Oakmuth", "Redbrok"], ["Ashfiel", "Oakmoth", "Redbrock"]),
    "new": ("town", ["Lima", "Quito", "Cusco"], ["Oslo", "Bergen", "Bodø"]),
    "format": ("invoice", ["x-1", "x-2", "x-3"], ["x-4", "INV-12O456", "?!"]),
    "blank": ("weight", [None] * 3, [None] * 3),
    "sign": ("weight", ["-50", "-51", "-52"], ["-49", "-48", "-50.5"]),
    "formula": ("total", ["5000", "5001", "5002"], ["5000", "4999", "4500"]),
    "duration": ("paid", ["2025-12-29", "2025-12-30", "2025-12-31"], ["2025-12-28"] * 3),
}


@pytest.mark.parametrize(("column", "fine", "others"), BROKEN_RULES.values(), ids=BROKEN_RULES)
def test_fine_on_broken_rules_hides_no_other_value(clerk, column, fine, others):
    now, later = spoiled(invoices(1), column, fine), spoiled(invoices(2), column, others)
    rows = set(range(1, len(fine) + 1))
    taught = reviewed(clerk, now, dict.fromkeys(rows, False))
    assert rows <= flagged(clerk, now) - flagged(taught, now)
    assert {1, 2, 3} <= flagged(taught, later) == flagged(clerk, later)


@pytest.mark.parametrize("rule", ["text", "mismatch", "typo", "new", "sign"])
def test_fine_on_a_broken_rule_covers_that_value_again(clerk, rule):
    column, fine, _ = BROKEN_RULES[rule]
    now, later = (spoiled(invoices(month), column, fine[:1]) for month in (1, 2))
    assert 1 in flagged(clerk, later) - flagged(reviewed(clerk, now, {1: False}), later)


@pytest.mark.parametrize("rule", ["text", "mismatch", "typo", "new", "format", "blank", "sign"])
def test_fine_on_a_pattern_covers_other_values(clerk, rule):
    column, fine, others = BROKEN_RULES[rule]
    now, later = spoiled(invoices(1), column, fine), spoiled(invoices(2), column, others)
    patterns = clerk.explain_cells(now).filter(column=column)["pattern"]
    assert not flagged(reviewed(clerk, now, dict.fromkeys(patterns, False)), later) & {1, 2, 3}


def test_a_pattern_covers_only_the_kinds_of_fault_that_were_in_it(clerk):
    now = spoiled(invoices(1), "weight", ["TBD"])
    later = spoiled(invoices(2), "weight", ["soon", "9000", "-50", None])
    later[5, "total"] = "TBD"
    assert flagged(reviewed(clerk, now, {"weight": False}), later) & {1, 2, 3, 4, 5} == {2, 3, 4, 5}


@pytest.mark.parametrize("verdicts", [{"weight": True}, {1: True}])
def test_a_later_problem_takes_a_patterns_fine_back(clerk, verdicts):
    now = spoiled(invoices(1), "weight", ["TBD"])
    later = spoiled(invoices(2), "weight", ["#REF!", "#NUM!"])
    taught = reviewed(clerk, now, {"weight": False})
    assert not flagged(taught, later) & {1, 2}
    assert {1, 2} <= flagged(reviewed(taught, later, verdicts), later)
    assert {1, 2} <= flagged(reviewed(taught, invoices(3), {"weight": True}), later)


def test_a_problem_given_with_its_patterns_fine_is_an_exception(clerk):
    now = spoiled(invoices(1), "weight", ["TBD", "#REF!"])
    later = spoiled(invoices(2), "weight", ["soon", "#REF!"])
    taught = reviewed(clerk, now, {"weight": False, 2: True})
    assert flagged(taught, now) & {1, 2} == flagged(taught, later) & {1, 2} == {2}


def test_fine_on_a_repeat_hides_no_other_unless_it_is_said_of_the_pattern(clerk):
    now, later = (pl.concat([invoices(month), invoices(month)[:2]]) for month in (1, 2))
    taught = reviewed(clerk, now, {800: False})
    assert flagged(taught, now) & {800, 801} == {801}
    assert {800, 801} <= flagged(taught, later)
    assert not flagged(reviewed(clerk, now, {"repeated rows": False}), later) & {800, 801}


def test_a_fine_row_is_not_fine_to_enter_twice(clerk):
    now = spoiled(invoices(1), "weight", ["500"])
    twice = pl.concat([now, now[1]])
    assert flagged(reviewed(clerk, now, {1: False}), twice) & {1, 800} == {800}
    assert flagged(reviewed(clerk, twice, {800: True, 1: False}), twice) & {1, 800} == {800}


def test_a_fine_large_order_hides_no_wrong_total(clerk):
    now, later = invoices(1), invoices(2)
    for table, total in (now, "40000"), (later, "30000"):
        table[1, "units"], table[1, "price"], table[1, "total"] = "400", "100", total
    later[2, "units"], later[2, "price"], later[2, "total"] = "390", "100", "39000"
    assert {1, 2} <= flagged(clerk, later)
    assert flagged(reviewed(clerk, now, {1: False}), later) & {1, 2} == {1}


def test_a_note_counts_the_quieted_findings(auditor, bills, caplog):
    taught = reviewed(auditor, bills(), {"weight": False})
    auditor.explain(bills(2))
    assert not [message for message in caplog.messages if "quieted" in message]
    taught.explain(bills(2))
    assert caplog.messages.count("Verdicts have quieted 8 findings.") == 1


def test_verdicts_of_release_0_2_cover_their_rows_and_levels(tmp_path):
    folder = Path(__file__).parents[1] / "saved" / "fixtures" / "format-2"
    detector, table = (
        whyodd.load(folder / "reviewed.whyodd"),
        pl.read_parquet(folder / "rows.parquet"),
    )
    assert flagged(detector, table) & {0, 1, 5, 6} == {0, 1}
    detector.review(table, {5: True})
    assert len(detector.model().feedback.verdicts) == 4
    assert flagged(detector, table) & {0, 1, 5, 6} == {0, 1, 5}


def test_a_case_of_release_0_2_covers_a_rule_only_if_it_names_every_cell():
    def covers(old, new):
        return Dismissals([old]).cover((new._replace(value=99),))

    account = Case("account", "mismatch", 0, 16.0, ("vendor",), (("account", 1), ("vendor", 2)))
    assert covers(account, account)
    assert not covers(account, account._replace(levels=(("account", 3), ("vendor", 2))))
    for vague in account._replace(levels=(("vendor", 2),)), Case("id", "repeat", 0, 16.0, (), ()):
        assert not covers(vague, vague)


def test_a_problem_of_the_same_kind_and_size_keeps_it_flagged(auditor, bills):
    now, later = bills(), bills(2)
    lightest, *others = sorted(rows_of(now, "heavy"), key=lambda row: now[row, "weight"])
    taught = reviewed(auditor, now, {lightest: True} | dict.fromkeys(others, False))
    assert flagged(taught, now) & {lightest, *others} == {lightest}
    heaviest = later["weight"].arg_max()
    assert heaviest in flagged(taught, later)


def test_problem_lifts_similar_rows_that_no_check_objects_to(auditor, bills):
    now, later = bills(), bills(2)
    is_fraud = (pl.col("vendor") == "Acme") & (pl.col("price") > 165)
    known, hidden = (t.select(is_fraud).to_series().arg_true().to_list() for t in (now, later))
    taught = reviewed(auditor, now, dict.fromkeys(known[:8], True))
    lifted = flagged(taught, later) - flagged(auditor, later)
    assert len(set(hidden) - flagged(taught, later)) <= len(hidden) / 4
    assert len(lifted) < 3 * len(hidden)
    reason = taught.explain(later)["reason"][min(lifted & set(hidden))]
    assert reason.startswith("similar to rows that were marked as problems")
    assert "vendor is Acme" in reason

    cells = taught.explain_cells(later)
    patterns = cells.filter(kind="similar")["pattern"].to_list()
    calmed = reviewed(taught, later, dict.fromkeys(patterns, False))
    assert flagged(calmed, later) == set(cells.filter(~pl.col("pattern").is_in(patterns))["row"])


def test_problems_that_a_check_explains_flag_no_clean_row(auditor, bills):
    now, later = bills(), bills(2)
    taught = reviewed(auditor, now, dict.fromkeys(flagged(auditor, now), True))
    assert flagged(taught, later) == flagged(auditor, later)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([5, 10, 20, 30]), st.booleans()), min_size=2, max_size=4))
def test_only_each_rows_last_verdict_counts_in_any_order(auditor, bills, verdicts):
    table, stepwise = bills(), copy.copy(auditor)
    for row, verdict in verdicts:
        stepwise.review(table, {row: verdict})
    at_once = reviewed(auditor, table, dict(sorted(dict(verdicts).items())))
    assert stepwise.outlier_score(table) == pytest.approx(at_once.outlier_score(table), abs=0.01)


def test_the_model_file_keeps_what_was_learned_and_no_row(auditor, bills, tmp_path):
    now, later = bills(), bills(2)
    taught = reviewed(auditor, now, {10: True, 20: False, 170: False, "days": False})
    taught.save(tmp_path / "model")
    loaded = whyodd.load(tmp_path / "model")
    assert np.array_equal(loaded.outlier_score(later), taught.outlier_score(later))
    assert loaded.explain(later[:0]).is_empty()
    held = (tmp_path / "model").read_bytes()
    secrets = "B1-0010", "B1-0020", "soon", now[10, "total"][1:]
    assert not [text for text in secrets if text.encode() in held]


def test_a_published_method_learns_from_an_array():
    table = np.random.default_rng(0).normal(size=(300, 4))
    detector = whyodd.Autoencoder(hidden=2, epochs=1, trusted=True).fit(table)
    table[:4, 0] = 30
    assert {0, 1, 2, 3} <= flagged(detector, table)
    assert not flagged(detector.review(table, {0: False, 1: False}), table) & {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [
        ({600: True}, "from 0 to 599"),
        ({-1: True}, "row -1"),
        ({"B1-0001": True}, "positions"),
        ({"wieght": False}, "pattern 'wieght'.*'weight'"),
        ({1: "fine"}, "cannot be 'fine'"),
        ({1: float("nan")}, "cannot be nan"),
        ([True, False], "Give a dict"),
    ],
)
def test_bad_verdicts_are_refused(auditor, bills, verdicts, message):
    with pytest.raises(whyodd.WhyoddError, match=message):
        reviewed(auditor, bills(), verdicts)


def pump(seed, faults=()):
    """A log in which each fault moves one sensor by so much for 40 rows."""
    rng, rows = np.random.default_rng(seed), 2000
    sensors = {
        name: 50 + lfilter([1], [1, -0.7], rng.normal(size=rows))
        for name in ("flow", "heat", "load")
    }
    for name, start, size in faults:
        sensors[name][start : start + 40] += size
    start = np.datetime64("2026-01-01", "ms") + np.timedelta64(2 * seed, "D")
    return pl.DataFrame({"time": start + np.arange(rows) * np.timedelta64(1, "m"), **sensors})


def test_a_verdict_on_any_row_of_an_episode_counts_for_it():
    detector = whyodd.Detector(time="time", trusted=True).fit(pump(0))
    now = pump(1, [("flow", 300, 15), ("flow", 900, 18), ("heat", 1500, 15)])
    later = pump(
        2, [("flow", 200, 17), ("heat", 700, 15), ("flow", 1200, 150), ("flow", 1700, -17)]
    )

    def starts():
        return [round(row, -2) for row in detector.episodes(later)["first_row"]]

    assert starts() == [200, 700, 1200, 1700]
    detector.review(now, {305: True, 930: False}).review(now, {333: False})
    assert len(detector.model().feedback.verdicts) == 2
    assert starts() == [700, 1200, 1700]
    assert detector.episodes(now)["first_row"].min() > 1000


def test_a_pattern_of_a_log_can_be_fine_and_then_a_problem():
    detector = whyodd.Detector(time="time", trusted=True).fit(pump(0))
    now, later = pump(1, [("flow", 300, 15)]), pump(2, [("flow", 200, 17), ("heat", 700, 15)])
    for is_problem, starts in (False, [700]), (True, [200, 700]):
        detector.review(now, {"flow": is_problem})
        assert [round(row, -2) for row in detector.episodes(later)["first_row"]] == starts


def test_fine_on_a_gap_or_a_silence_hides_no_far_longer_one(caplog):
    def interrupted(seed, short, long):
        """Gaps from rows 300 and 700, and silences from rows 1100 and 1500."""
        row = pl.int_range(pl.len())
        minutes = short * (row >= 300) + long * (row >= 700)
        is_silent = row.is_between(1100, 1100 + short) | row.is_between(1500, 1500 + long)
        time = pl.col("time") + pl.duration(minutes=minutes)
        return pump(seed).with_columns(time=time, flow=pl.when(~is_silent).then("flow"))

    detector = whyodd.Detector(time="time", trusted=True).fit(pump(0))
    later = interrupted(2, 30, 400)
    assert {300, 700, 1125, 1890} <= flagged(detector, later)
    detector.review(interrupted(1, 30, 0), {300: False, 1125: False})
    assert flagged(detector, later) & {300, 700, 1125, 1890} == {700, 1890}
    detector.episodes(later)
    assert "Verdicts have quieted" in caplog.messages[-1]
    detector.monitor().explain(later)
    assert caplog.messages[-1] == caplog.messages[-2]
