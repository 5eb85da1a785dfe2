import shutil
import sys

import numpy as np
import polars as pl
import pytest

from whyodd import Detector
from whyodd.datasets import employees


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def orders(rng):
    """Makes clean columns, for a test to spoil: skewed, normal, counted, mostly zero."""

    def orders(rows=1000):
        return {
            "price": rng.lognormal(4, 1, rows).round(2),
            "weight": rng.normal(70, 10, rows).round(1),
            "quantity": rng.poisson(3, rows) + 1.0,
            "region": rng.choice(list("NSEW"), rows).astype(object),
            "refund": (rng.lognormal(3, 0.8, rows) * (rng.random(rows) < 0.15)).round(2),
        }

    return orders


@pytest.fixture(scope="session")
def scan():
    """Gives each flagged row's reason, by a detector fitted on `columns` or else on `fit`."""

    def frame(columns):
        cells = {
            name: list(own) if getattr(own, "dtype", 0) == np.dtype(object) else own
            for name, own in columns.items()
        }
        return pl.DataFrame(cells, strict=False)

    def scan(columns, fit=None, **options):
        detector = scan.detector = Detector(**options).fit(frame(fit or columns))
        scan.table = frame(columns)
        return dict(detector.explain(scan.table).filter("flagged").select("row", "reason").rows())

    return scan


@pytest.fixture(scope="session")
def staff():
    """Row 239 is the child, and rows 10, 20 and 30 have a word for an income."""
    table = employees().with_columns(
        staff_id=pl.format("E{}-Z", pl.int_range(1000, 1240)),
        diagnosis=pl.format("private-{}", pl.int_range(240) % 3),
    )
    for row, word in ((10, "ask"), (20, "soon"), (30, "lots")):
        table[row, "income"], table[row, "is_outlier"] = word, True
    return table


@pytest.fixture(scope="session")
def detector(staff):
    return Detector(id="staff_id", label="is_outlier", ignore=["diagnosis"]).fit(staff)


@pytest.fixture(scope="session")
def bills():
    """Makes a month's bills. `kind` names what was planted in a row."""

    def bills(month=1, rows=600):
        rng = np.random.default_rng(month)
        kind = np.full(rows, "clean", object)
        kind[10:190:10] = ["surcharge", "heavy"] * 8 + ["typo"] * 2
        units, price = rng.integers(2, 30, rows), rng.uniform(20, 200, rows).round(2)
        total = units * price * np.where(kind == "surcharge", rng.uniform(1.1, 1.15, rows), 1)
        weight = np.where(kind == "heavy", rng.uniform(400, 600, rows), rng.normal(50, 8, rows))
        days = rng.integers(1, 60, rows).astype(str).astype(object)
        days[kind == "typo"] = ["soon", "=1+1"]
        vendors = ["Évora Tiles", "Acme", "Borg", "Cato", "Dunn", "Elm"]
        return pl.DataFrame(
            {
                "bill_id": [f"B{month}-{row:04}" for row in range(rows)],
                "date": [f"{day}/{month}/2026" for day in rng.integers(1, 29, rows)],
                "vendor": rng.choice(vendors, rows).tolist(),
                "units": units,
                "price": price,
                "total": [f"${amount:,.2f}" for amount in total],
                "weight": weight.round(1),
                "days": days.tolist(),
                "kind": kind.tolist(),
            }
        )

    return bills


@pytest.fixture(scope="session")
def auditor(bills):
    """Fitted on the first month's bills. Copy it before a review."""
    return Detector(ignore=["kind"]).fit(bills())


@pytest.fixture(scope="module")
def session():
    """A local Spark, whose batches are small enough to part any table."""
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = pyspark.sql.SparkSession.builder.master("local[2]")
        settings = {
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "50",
        }
        with builder.config(map=settings).getOrCreate() as session:
            yield session
