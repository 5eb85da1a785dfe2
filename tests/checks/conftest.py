import datetime as dt

import numpy as np
import pytest

TOWNS = [a + b for a in ("Ash", "Elm", "Oak", "Fern") for b in ("field", "bridge", "mouth")]


@pytest.fixture
def payments(rng):
    """3,000 payments to 150 vendors, each with its town and its size of amount."""
    rows, vendors = 3000, 150
    vendor = rng.integers(vendors, size=rows)
    references = rng.choice(np.arange(100_000, 999_999), rows, replace=False)
    return {
        "entry": np.arange(rows),
        "vendor": rng.choice(np.arange(10_000, 90_000), vendors, replace=False)[vendor],
        "town": np.array(TOWNS, object)[rng.integers(len(TOWNS), size=vendors)][vendor],
        "reference": np.array([f"AP-{number}" for number in references], object),
        "day": np.array(
            [dt.date(2026, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(90, size=rows)]
        ),
        "amount": (rng.lognormal(5, 1.5, vendors)[vendor] * rng.lognormal(0, 0.2, rows)).round(2),
    }


@pytest.fixture(scope="session")
def odd_cell(scan):
    """The first odd cell of a row, in the table that was last scanned."""
    return lambda row: scan.detector.explain_cells(scan.table).filter(row=row).row(0, named=True)
