import re

import numpy as np
import polars as pl
import pytest

from whyodd import Detector
from whyodd.datasets import machine_log

VIBRATION = pl.col("vibration")


def spans(episodes):
    return episodes.select("first_row", "last_row", pl.col("columns").list.first()).rows()


def test_later_days_raise_no_alarm(watcher, clean):
    assert watcher.episodes(clean).is_empty()


def test_a_scan_tells_each_fault_once_and_truly(faulty):
    episodes = Detector().fit(faulty).episodes(faulty)
    planted = [(2982, 3077, "vibration"), (3382, 3525, "current"), (3832, 3832, "room")]
    for (first, last, name), found in zip(planted, spans(episodes), strict=True):
        assert abs(found[0] - first) <= 2 and abs(found[1] - last) <= 2
        assert found[2] == name
    frozen, high, jump = episodes["reason"]
    assert re.fullmatch(
        r"vibration stayed at 3.01 for 7.9 hours; it usually moves by 0.2\d", frozen
    )
    mean, expected = re.fullmatch(r"current averaged (.+) for 1\d hours; .* (.+)", high).groups()
    assert float(mean) - float(expected) == pytest.approx(1, abs=0.15)
    assert jump.startswith(f"room rose by {faulty[3832, 'room'] - faulty[3831, 'room']:.2g} in one")
    assert episodes["start"].to_list() == faulty["time"].gather(episodes["first_row"]).to_list()


def test_a_new_level_is_one_episode_and_hides_no_later_fault(watcher, clean, spoil):
    table = spoil(clean, "vibration", 2000, 4032, VIBRATION + 2)
    table = spoil(table, "room", 2300, 2300, pl.col("room") + 1)  # while the level is still odd
    table = spoil(table, "vibration", 3600, 3700, VIBRATION + 1)  # once it counts as normal
    level, jump, bias = spans(watcher.episodes(table))
    assert level[0] == 2000 and 2400 < level[1] < 2700
    assert (jump[0], jump[2]) == (2300, "room")
    assert 3600 <= bias[0] < 3620 and bias[2] == "vibration"


def test_the_first_sensor_to_go_wrong_is_named_first(watcher, clean, spoil):
    table = spoil(clean, "vibration", 3000, 3200, VIBRATION + 1)
    table = spoil(table, "current", 3060, 3200, pl.col("current") + 5)
    assert watcher.episodes(table)["columns"].item()[:2].to_list() == ["vibration", "current"]


def test_gaps_and_silences_are_findings(watcher, clean, spoil):
    table = spoil(clean, "load", 3500, 3548, None).filter(
        ~pl.int_range(4032).is_between(3000, 3070)
    )
    assert watcher.episodes(table)["reason"].to_list() == [
        "nothing was logged for 6 hours; a row usually comes every 5 minutes",
        "load gave no reading for 4 hours",
    ]


def test_an_untidy_log_raises_hardly_any_alarm(clean, rng, spoil):
    """It has uneven spacing, repeated times, blanks, and a mode that moves a sensor."""
    is_on = np.arange(4032) // 170 % 2 == 1
    table = clean.with_columns(
        VIBRATION + is_on * 3.0,
        pl.when(rng.random(4032) > 0.05).then("current"),
        mode=np.where(is_on, "on", "idle"),
        time=pl.when(rng.random(4032) < 0.03).then(pl.col("time").shift(-1)).otherwise("time"),
    ).drop("energy")
    table = spoil(table, "vibration", 3450, 3550, VIBRATION + 1).filter(rng.random(4032) < 0.7)
    detector = Detector().fit(table.head(2000))
    episodes = detector.episodes(table)
    assert episodes["rows"].sum() - episodes["rows"].max() <= 5
    assert episodes.sort("rows")["columns"][-1][0] == "vibration"


def test_each_machine_has_its_own_level_and_a_new_one_gets_a_score(spoil):
    fleet = machine_log(12, 4).drop("is_outlier").head(4 * 2000)
    detector = Detector().fit(fleet.head(4 * 1500).filter(pl.col("machine") != "pump 4"))
    table = fleet
    for machine, first in ("pump 2", 6400), ("pump 4", 7200):
        change = VIBRATION + (pl.col("machine") == machine)  # usual for another machine
        table = spoil(table, "vibration", first, first + 400, change)
    episodes = detector.episodes(table).filter(pl.col("rows") > 3)
    assert episodes["machine"].to_list() == ["pump 2", "pump 4"]


def test_the_other_checks_still_apply(clean, rng, spoil):
    line = rng.choice(["east", "west"], 4032)
    table = clean.with_columns(
        line=line, speed=np.where(line == "east", 40, 70) + rng.normal(0, 2, 4032).round(1)
    )
    detector = Detector().fit(table.head(2880))
    table = spoil(table, "line", 3000, 3000, pl.lit("west" if line[3000] == "east" else "east"))
    table = spoil(table, "line", 3200, 3200, pl.lit("north"))
    table = pl.concat([table.head(3401), table.slice(3400)])
    assert detector.episodes(table)["first_row"].to_list() == [3000, 3200, 3401]


def test_a_fault_that_comes_back_is_no_new_level(watcher, clean, spoil):
    table = spoil(clean, "vibration", 3000, 3200, VIBRATION + 1)
    table = spoil(table, "vibration", 3740, 3900, VIBRATION + 1)
    _, (first, last, _) = spans(watcher.episodes(table))
    assert first < 3745 and last >= 3900


def test_a_count_is_never_expected_below_zero(clean):
    counts = np.random.default_rng(0).poisson(1.5, len(clean))
    counts[3000:3004] = 9
    table = clean.with_columns(faults=counts)
    cells = Detector().fit(table).explain_cells(table).filter(column="faults")
    assert len(cells) > 0
    assert not cells["expected"].str.contains("-").any()
