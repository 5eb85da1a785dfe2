"""A pattern whose rows share a condition that others lack says so."""

import numpy as np
import polars as pl
import pytest

import whyodd
from whyodd.engine import tables
from whyodd.engine.scan import scan_table


def conditions(table):
    model = whyodd.Detector().fit(table).model()
    return scan_table(model, tables.Table(table), top=1).conditions


@pytest.fixture
def customers(rng):
    table = {"tenure": rng.integers(1, 72, 3000), "plan": rng.choice(["basic", "pro"], 3000)}
    return table | {"weight": rng.normal(70, 8, 3000), "charges": rng.normal(900, 90, 3000)}


@pytest.mark.parametrize("slice_cells", [1, tables.SLICE_CELLS])
def test_a_shared_value(customers, monkeypatch, slice_cells):
    monkeypatch.setattr(tables, "SLICE_CELLS", slice_cells)
    customers["tenure"][::280], customers["charges"][::280] = 0, np.nan
    assert conditions(pl.DataFrame(customers)) == {"charges": "all 11 have tenure 0"}


def test_a_shared_bound(customers):
    customers["weight"] = customers["weight"].round(1)
    heaviest = np.argsort(customers["weight"])[-60::6]
    customers["charges"][heaviest] = np.nan
    least = customers["weight"][heaviest].min()
    said = conditions(pl.DataFrame(customers))["charges"]
    assert said == f"all 10 have weight {least:g} or more"


def test_what_many_rows_share_is_no_condition(customers):
    customers["charges"][np.flatnonzero(customers["plan"] == "pro")[:12]] = np.nan
    assert not conditions(pl.DataFrame(customers))
