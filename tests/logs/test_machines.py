"""Wear, and which machine to visit first."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from whyodd import Detector, WhyoddError
from whyodd.cli.commands import app
from whyodd.datasets import employees, machine_log


def engines(rng, ages):
    """Each has levels of its own, and would fail at 200 cycles."""
    logs = []
    for unit, age in enumerate(ages):
        wear = 8 * (np.arange(age) / 200) ** 4
        sensors = {name: (rng.normal(50, 3) + rng.normal(wear, 1)).round(2) for name in "abc"}
        logs.append(pl.DataFrame({"unit": f"E{unit}", "cycle": np.arange(age), **sensors}))
    return pl.concat(logs).with_columns(d=rng.normal(size=sum(ages)).round(2))


def test_a_scan_finds_wear_though_every_machine_wears_out(rng):
    table = engines(rng, [200] * 12)
    flagged = table.filter(Detector(time="cycle", by="unit").fit(table).predict(table) < 0)
    first = flagged.group_by("unit").agg(pl.min("cycle"))["cycle"]
    assert len(first) == 12 and first.min() > 90 and first.max() < 170


def test_machines_come_worst_first(rng):
    detector = Detector(time="cycle", by="unit").fit(engines(rng, [200] * 12))
    running = engines(rng, [60, 195, 90, 170]).with_columns(pl.col("unit") + " new")
    machines = detector.machines(running)
    assert machines.columns == ["unit", "score", "since", "columns", "reason"]
    assert machines["unit"][:2].to_list() == ["E1 new", "E3 new"]
    assert set(machines["columns"][0]) == set("abc") and 80 < machines["since"][0] < 170
    assert machines["reason"].is_null().to_list() == [False, False, True, True]


def test_a_machine_that_stops_reporting_is_listed_everywhere(tmp_path):
    fleet = machine_log(9, 3).drop("is_outlier").head(4200)
    fleet = fleet.filter((pl.col("machine") != "pump 2") | (pl.int_range(4200) < 3000))
    fleet.write_csv(log := tmp_path / "log.csv")
    words = ["--machines", str(tmp_path / "m.csv"), "--episodes", str(tmp_path / "e.csv")]
    done = CliRunner().invoke(app, ["scan", str(log), *words, "--report", str(tmp_path / "r.html")])
    assert "Visit first: 1 of 3 machines" in done.output
    assert pl.read_csv(tmp_path / "m.csv")["machine"][0] == "pump 2"
    episodes = pl.read_csv(tmp_path / "e.csv").select("first_row", "kind", "where")
    assert episodes.rows() == [(None, "silence", "machine is pump 2")]
    assert "pump 2 has reported nothing" in (tmp_path / "r.html").read_text()


def test_only_a_log_has_machines():
    with pytest.raises(WhyoddError, match="needs a log"):
        Detector().fit(table := employees()[:200]).machines(table)
