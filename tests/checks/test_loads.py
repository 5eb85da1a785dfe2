from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import whyodd
from whyodd.checks.loads import Loads
from whyodd.checks.loads.periods import FIRST_BIN, ROWS
from whyodd.columns.cells import Context
from whyodd.engine import tables
from whyodd.engine.driver import Gathered, Piece

MONDAY = date(2026, 1, 5)
LOAD_DAY = 70  # a Monday, and the first day after the history
KINDS = ["volume", "blanks", "mix", "shift", "frozen"]


def sales(days, seed=0):
    """About 300 rows on a working day, and 60 at the weekend. Prices are higher in the shop."""
    rng = np.random.default_rng([seed, days[0]])
    sizes = [rng.poisson((300 if day % 7 < 5 else 60) * rng.lognormal(0, 0.05)) for day in days]
    channel = rng.choice(["web", "shop", "phone"], sum(sizes), p=[0.3, 0.5, 0.2])
    price = rng.lognormal(3 + (channel == "shop"), 0.4).round(2)
    return pl.DataFrame(
        {
            "day": [MONDAY + timedelta(int(day)) for day in np.repeat(days, sizes)],
            "channel": channel,
            "clerk": rng.choice(["Quillon", "Xanthe", "Zebedee"], len(channel)),
            "price": pl.Series(price).set(pl.Series(rng.random(len(price)) < 0.03), None),
            "weight": rng.normal(50, 8, len(channel)).round(1),
        }
    )


def on(day):
    return pl.col("day") == MONDAY + timedelta(day)


def changed(table, column, value, where=True):
    return table.with_columns(pl.when(where).then(value).otherwise(column).alias(column))


def episodes(detector, table):
    found = detector.episodes(table)
    return found.filter(pl.col("kind").is_in(KINDS), pl.col("where").is_null())


def only(detector, table):
    [episode] = episodes(detector, table).to_dicts()
    return episode


@pytest.fixture(scope="module")
def shop():
    return whyodd.Detector().fit(sales(range(LOAD_DAY)))


@pytest.fixture(scope="module")
def undated():
    return whyodd.Detector().fit(sales(range(14)).drop("day"))


@pytest.fixture
def load():
    return sales([LOAD_DAY])


@pytest.mark.parametrize("length", [1, 2, 3, 7, 10, 31, 100])
def test_ordinary_loads_of_any_length_are_quiet(shop, length):
    for first in range(LOAD_DAY, LOAD_DAY + 7):
        assert episodes(shop, sales(range(first, first + length))).is_empty()


def test_a_weekends_rows_are_too_few_for_a_monday(shop, load):
    episode = only(shop, load.head(60))
    assert (episode["kind"], episode["first_row"], episode["rows"]) == ("volume", None, 60)
    assert episode["reason"].startswith("60 rows came, where about ")


def test_a_load_that_came_twice_has_one_episode(shop, load):
    episode = only(shop, pl.concat([load, load]))
    assert (episode["kind"], episode["first_row"]) == ("volume", 0)
    assert episode["reason"].startswith(f"{2 * len(load)} of {2 * len(load)} rows have a twin")


def test_blanks_are_traced_to_their_segment(shop, load):
    broken = changed(load, "price", None, pl.col("channel") == "web")
    share = broken["price"].null_count() / len(broken)
    expected = f"blanks in price rose from 3% to {share:.0%}, all where channel is web"
    assert only(shop, broken)["reason"].replace("nearly ", "") == expected


def test_a_level_that_is_gone_accounts_for_the_rows_and_prices_that_went_with_it(shop, load):
    broken = load.filter(pl.col("channel") != "shop")
    episode = only(shop, broken)
    assert (episode["kind"], episode["columns"]) == ("mix", ["channel", "price"])
    assert "channel is shop fell from 50% to 0%" in episode["reason"]
    assert f"{len(broken)} rows came" in episode["reason"]
    assert shop.explain(broken)["flagged"].sum() <= shop.explain(load)["flagged"].sum()


def test_a_new_level_is_named(shop, load):
    broken = changed(load, "channel", pl.lit("unknown"), pl.int_range(pl.len()) % 2 == 0)
    assert "(mostly unknown) rose from 0% to 50%" in only(shop, broken)["reason"]


@pytest.mark.parametrize("factor", [0.5, 2, 100, -1])
def test_a_shift_can_be_checked_by_counting(shop, load, factor):
    broken = changed(load, "price", pl.col("price") * factor)
    episode = only(shop, broken)
    edge = float(episode["reason"].split("is above ")[1].split()[0])
    assert (episode["kind"], episode["columns"]) == ("shift", ["price"])
    assert f"to {(broken['price'] > edge).mean():.0%}, and its mean" in episode["reason"]


def test_a_shift_of_the_whole_load_is_no_burst_of_each_clerk(shop, load):
    found = shop.episodes(changed(load, "price", pl.col("price") * 100))
    assert found["kind"].to_list() == ["shift"]


def test_a_shift_is_traced_to_a_segment_only_if_the_others_have_none(shop):
    week = sales(range(LOAD_DAY, LOAD_DAY + 7))
    doubled, is_web = pl.col("price") * 2, pl.col("channel") == "web"
    assert "where channel" not in only(shop, changed(week, "price", doubled))["reason"]
    in_web = only(shop, changed(week, "price", doubled * 50, is_web))
    assert in_web["reason"].endswith("all where channel is web")


def test_a_stuck_number_and_an_unrelated_fault_are_two_episodes(shop, load):
    broken = changed(changed(load, "weight", 51.5), "price", None)
    assert set(episodes(shop, broken)["reason"]) == {
        f"weight is stuck at 51.5 in all {len(load)} rows that have one",
        "blanks in price rose from 3% to 100%",
    }


def test_a_load_without_its_dates(shop, load):
    episode = only(shop, changed(load, "day", None))
    assert (episode["reason"], episode["start"]) == ("blanks in day rose from 0% to 100%", None)


def test_a_missing_day_in_a_longer_load(shop):
    episode = only(shop, sales(range(LOAD_DAY, LOAD_DAY + 28)).filter(~on(LOAD_DAY + 9)))
    assert (episode["start"], episode["rows"]) == (datetime(2026, 3, 25), 0)


def test_stray_dates_and_partial_ends_make_no_load_small(shop, load):
    late = [sales([LOAD_DAY - 4]).head(5), sales([LOAD_DAY + 3650]).head(2)]
    assert episodes(shop, pl.concat([load, *late])).is_empty()
    placeholders = changed(load, "day", date(1900, 1, 1), pl.int_range(pl.len()) % 3 == 0)
    assert episodes(shop, placeholders).is_empty()
    assert episodes(shop, sales([LOAD_DAY, LOAD_DAY + 35])).is_empty()
    assert episodes(shop, sales(range(LOAD_DAY, LOAD_DAY + 4))[250:-250]).is_empty()


@pytest.mark.parametrize("rows", [1, 5, 20, 100])
def test_a_sample_is_at_most_a_small_load(shop, undated, rows):
    for seed in range(5):
        later = sales(range(LOAD_DAY, LOAD_DAY + 14)).sample(rows, seed=seed)
        assert set(episodes(shop, later)["kind"]) <= {"volume"}
        assert episodes(shop, sales(range(LOAD_DAY)).sample(rows, seed=seed)).is_empty()
        assert episodes(undated, later.drop("day")).is_empty()


def test_without_dates_shares_are_compared_but_not_the_volume(undated, load):
    load = load.drop("day")
    assert episodes(undated, sales(range(20, 60)).drop("day")).is_empty()
    assert only(undated, changed(load, "price", pl.col("price") * 3))["kind"] == "shift"


def test_a_scan_finds_each_fault_once_and_takes_a_monthly_swell_as_a_habit():
    table = sales(range(120))
    rent = sales(range(120), seed=1).filter(pl.col("day").dt.day() == 1)
    table = pl.concat([table, rent, changed(rent, "weight", pl.col("weight") + 0.1)]).sort("day")
    is_broken = pl.col("day").is_between(date(2026, 3, 10), date(2026, 3, 25))
    table = changed(table, "price", None, is_broken).filter(~on(30))[200:-40]
    found = episodes(whyodd.Detector().fit(table), table)
    assert found.select("kind", pl.col("start", "end").dt.date()).rows() == [
        ("volume", date(2026, 2, 4), date(2026, 2, 4)),
        ("blanks", date(2026, 3, 10), date(2026, 3, 25)),
    ]
    assert found["rows"][1] == len(table.filter(is_broken))


def test_a_column_that_follows_the_date_is_no_shift():
    def with_month(table):
        return table.with_columns(month=pl.col("day").dt.strftime("%B"))

    detector = whyodd.Detector().fit(with_month(sales(range(40))))
    assert episodes(detector, with_month(sales([LOAD_DAY]))).is_empty()


def test_an_hours_rows_are_no_small_day_but_half_a_day_is():
    def timed(table):
        seconds = np.random.default_rng(0).integers(8 * 3600, 18 * 3600, len(table))
        times = pl.col("day").cast(pl.Datetime) + pl.duration(seconds=pl.Series(seconds))
        return table.with_columns(day=times).sort("day")

    detector, load = whyodd.Detector().fit(timed(sales(range(28)))), timed(sales([28]))
    assert episodes(detector, load.filter(pl.col("day").dt.hour() == 9)).is_empty()
    assert only(detector, load.filter(pl.col("day").dt.hour() < 12))["kind"] == "volume"


def test_since_makes_the_earlier_rows_history(shop):
    table = sales(range(100, 131))
    table = changed(changed(table, "weight", None, on(120)), "price", None, on(130))
    model = shop.model()
    totals = model.driver().gather(tables.Table(table)).totals
    since = (MONDAY + timedelta(130) - date(1970, 1, 1)).days * 86_400
    context = Context(np.zeros(0, int), totals=totals, since=since)
    [episode] = model.check(Loads).episodes(model.schema, context)
    assert (episode.columns, episode.rows) == (["price"], len(table.filter(on(130))))


def test_a_saved_model_judges_alike_and_names_no_person(shop, load, tmp_path):
    shop.save(tmp_path / "model")
    broken = load.filter(pl.col("clerk") != "Xanthe")
    episode = only(whyodd.load(tmp_path / "model"), broken)
    assert episode == only(shop, broken)
    assert "clerk is one of its usual values fell" in episode["reason"]
    assert (
        "clerk is stuck at Xanthe" in only(shop, changed(load, "clerk", pl.lit("Xanthe")))["reason"]
    )


def test_a_model_keeps_no_totals_of_a_lone_row():
    table = sales(range(21)).filter(~on(10) | pl.col("day").is_first_distinct())
    totals = whyodd.Detector().fit(table).model().check(Loads).history.totals
    assert totals[10, ROWS] == 1
    assert not totals[10, FIRST_BIN:].any()


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(1, 500), st.integers(0, 100))
def test_totals_are_the_same_in_any_slices(shop, cut, seed):
    table = sales(range(LOAD_DAY, LOAD_DAY + 3)).sample(fraction=1, shuffle=True, seed=seed)
    table = changed(pl.concat([table, table[:50]]), "day", None, pl.col("weight") > 65)
    model, rows = shop.model(), np.arange(len(table))
    histograms, repeats, *_ = totals = list(model.check(Loads).totals(model.schema))
    first, second, whole = (
        Gathered.of(totals, model.schema, Piece(table[part], rows[part]))
        for part in (slice(cut), slice(cut, None), slice(None))
    )
    assert_frame_equal((first + second).results()[histograms], whole.results()[histograms])
    twins = table.drop_nulls("day").is_duplicated().sum()
    assert sum((first + second).results()[repeats].values()) == twins
