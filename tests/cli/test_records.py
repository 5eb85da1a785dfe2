from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def lines(rng):
    """Invoice lines, six to an invoice. Prices keep their zeros, and notes look like formulas."""
    countries = ["Norway", "Portugal", "Latvia"]
    prices, units = rng.uniform(1, 9, 1200), rng.choice(["piece", "dozen"], 1200)
    rows = [
        [
            f"INV{n // 6:04}",
            f"C{n // 6 % 4}",
            countries[n // 6 % 4 % 3],
            f"{price:.1f}0",
            unit,
            "=1",
        ]
        for n, (price, unit) in enumerate(zip(prices, units, strict=True))
    ]
    return np.array([["invoice", "customer", "country", "price", "unit", "note"], *rows], object)


def as_csv(lines):
    return "".join(",".join(line) + "\n" for line in lines)


def test_mended_changes_the_sure_cells_and_nothing_else(run, lines):
    clean = as_csv(lines)
    lines[9, 2] = "Portugall"
    Path("lines.csv").write_text(as_csv(lines))
    assert "Mended 1 cell" in run("scan lines.csv --mended m.csv --cells c.csv").stderr
    assert Path("m.csv").read_text() == clean
    assert (
        Path("c.csv")
        .read_text()
        .startswith("row,pattern,column,value,expected,given,kind,suggested,apply\n")
    )


def test_one_cause_is_one_finding_and_each_pattern_gets_its_turn(run, lines):
    lines[1:7, 2] = "Latvia"
    lines[[20, 30, 40], 3] = "ask", "soon", "lots"
    Path("lines.csv").write_text(as_csv(lines))
    listed = run("scan lines.csv --top 2").stdout.partition("Oddest rows")[2]
    assert listed.count("expected a number") == 1
    assert "and 5 more rows: country, customer" in listed
