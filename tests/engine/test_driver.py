"""A check that needs totals by key is written in one file, and every front serves it alike."""

import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import whyodd
from whyodd import checks
from whyodd.checks.check import Check, Expectation, Priority, broken_rule
from whyodd.checks.episode import Episode
from whyodd.columns import Schema
from whyodd.context.clock import Clock
from whyodd.engine import tables
from whyodd.engine.driver import Gathered
from whyodd.engine.scan import scan_table
from whyodd.files import Source
from whyodd.files.batches import Batch
from whyodd.totals import GroupTotals


@dataclass(frozen=True, eq=False)
class Overspent(Check):
    """Flags the rows of a clerk who has spent more than the budget."""

    priority = Priority.ROW

    clerk: int
    amount: int

    @classmethod
    def fit(cls, training):
        names = [column.name for column in training.columns]
        return cls(names.index("clerk"), names.index("amount"))

    @property
    def spent(self):
        return GroupTotals(by=(self.clerk,), sums=(self.amount,))

    def totals(self, schema):
        return [self.spent]

    def assess(self, cells):
        nats = np.zeros_like(cells.values)
        nats[self.clerk] = 20 * (self.spent.for_rows(cells)["sum_0"].to_numpy() > 8000)
        return broken_rule(nats)

    def expect(self, cells, places, usual):
        sums = self.spent.for_rows(cells)["sum_0"].gather(places[:, 1])
        return [Expectation(statement=f"this clerk spent {total:,.0f}") for total in sums]

    def episodes(self, schema, context):
        over = context.totals[self.spent].filter(pl.col("sum_0") > 8000)
        return [
            Episode(first, last, np.nan, np.nan, rows, 9.0, ["amount"], "overspent", "burst")
            for first, last, rows in over.select("first_row", "last_row", "rows").rows()
        ]


@pytest.fixture
def expenses(rng):
    """The clerk "c0" has a quarter of the rows, and they lie in every slice."""
    clerks = [f"c{0 if row % 4 == 0 else 1 + row % 7}" for row in range(600)]
    return pl.DataFrame({"clerk": clerks, "amount": rng.integers(60, 100, 600)})


@pytest.fixture
def detector(expenses, monkeypatch):
    monkeypatch.setitem(checks.DEFAULT, "overspent", Overspent)
    return whyodd.Detector().fit(expenses)


def test_a_frame_and_a_streamed_file_give_the_same_findings(detector, expenses, monkeypatch):
    whole = detector.explain(expenses)
    spent = expenses.filter(clerk="c0")["amount"].sum()
    assert whole["flagged"].arg_true().to_list() == list(range(0, 600, 4))
    assert whole["reason"][0] == f"this clerk spent {spent:,}"

    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    batches = [Batch(part) for part in expenses.iter_slices(70)]
    table, parts = tables.Table(Source("file", batches)), []
    scan = scan_table(detector.model(), table, top=1, out=parts.append)
    assert len(parts) > 5
    assert_frame_equal(pl.concat(parts), whole)
    assert_frame_equal(scan.episode_table(), detector.episodes(expenses))
    assert scan.episode_table().select("first_row", "last_row", "rows").rows() == [(0, 596, 150)]


def test_spark_gives_the_same_findings(detector, expenses, session):
    from pyspark import cloudpickle

    from whyodd import spark

    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # executors cannot import tests
    rows = session.sparkContext.parallelize(expenses.rows(), 3)
    found = spark.explain(detector, session.createDataFrame(rows, expenses.columns))
    assert_frame_equal(pl.from_arrow(found.toArrow()), detector.explain(expenses), abs_tol=1e-5)


def test_the_order_of_the_checks_changes_nothing(bills, monkeypatch):
    table = bills().drop("kind")
    before = whyodd.Detector().fit(table).explain(table)
    for name in reversed(list(checks.DEFAULT)):
        monkeypatch.delitem(checks.DEFAULT, name)
        monkeypatch.setitem(checks.DEFAULT, name, checks.KINDS[name])
    assert_frame_equal(whyodd.Detector().fit(table).explain(table), before)


def test_a_monitor_and_a_whole_run_agree_on_repeated_rows():
    log = whyodd.datasets.machine_log().drop("is_outlier")
    detector = whyodd.Detector().fit(log[:2000])
    later = pl.concat([log[2000:2300], log[2200:2400]])
    monitor, whole = detector.monitor(), detector.explain(later)
    pieces = pl.concat([monitor.explain(piece) for piece in later.iter_slices(70)])
    assert whole["flagged"][300:400].all()
    assert pieces["flagged"].equals(whole["flagged"])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.integers(0, 4)] * 2, st.integers(0, 30)), min_size=12, max_size=60),
    st.integers(1, 20),
)
def test_totals_are_the_same_in_any_slices(rows, size):
    frame = pl.DataFrame(rows, ["who", "what", "when"], orient="row")
    hints = whyodd.columns.Hints(categorical=("who",), numeric=("what", "when"))
    schema = Schema.infer(frame, hints)
    total = GroupTotals(by=(0,), clock=Clock(2), seconds=7, sums=(1,), distinct=(1,))
    batches = [Batch(part) for part in frame.iter_slices(size)]
    table = tables.Table(Source("file", batches))
    found = Gathered.of([total], schema, table).results()[total]
    groups = frame.group_by("who", pl.col("when") // 7)
    wanted = groups.agg(pl.len(), total=pl.sum("what"), kinds=pl.n_unique("what"))
    assert sorted(found.select("window", "rows", "sum_0", "distinct_0").rows()) == sorted(
        wanted.drop("who").rows()
    )
