import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from whyodd import ColumnError, Detector
from whyodd.datasets import employees, machine_log

pyspark = pytest.importorskip("pyspark")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")


@pytest.fixture(scope="module")
def table():
    staff = employees().drop("is_outlier").rename({"job": "score"})
    return staff.with_columns(
        employee_id=pl.format("E{}", pl.int_range(pl.len())),
        hired=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()) * 37 % 900),
    )


@pytest.fixture(scope="module")
def distributed(session, table):
    rows = table.rows()
    parts = [rows[:130], [], rows[130:131], rows[131:]]
    spread = session.sparkContext.parallelize(parts, len(parts)).flatMap(list)
    frame = session.createDataFrame(spread, table.columns).cache()
    assert frame.rdd.glom().map(len).collect() == [130, 0, 1, 109]
    return frame


@pytest.mark.parametrize("keep_columns", [False, True])
def test_a_cluster_gives_the_findings_of_a_local_run(distributed, table, keep_columns):
    from whyodd import spark

    found = spark.explain(
        spark.fit(Detector(), distributed), distributed, keep_columns=keep_columns
    )
    local = Detector().fit(table).explain(table, keep_columns=keep_columns)
    assert_frame_equal(pl.DataFrame(found.toArrow()).sort("row"), local)
    assert local["flagged"][-1]


def test_a_burst_that_spans_partitions_is_one_episode(session, rng):
    from whyodd import spark

    days, vendors = rng.integers(200, size=3000), rng.integers(30, size=3000)
    days[::100], vendors[::100] = 77, 4
    ledger = pl.select(
        day=pl.date(2026, 1, 1) + pl.duration(days=pl.Series(days)),
        vendor=pl.format("V{}", pl.Series(vendors)),
        weight=pl.Series(rng.random(3000)),
    )
    spread = session.createDataFrame(
        session.sparkContext.parallelize(ledger.rows(), 3), ledger.columns
    )
    detector = Detector().fit(ledger)
    found = spark.episodes(detector, spread)
    assert found["where"].to_list() == ["vendor is V4"]
    assert_frame_equal(found, detector.episodes(ledger))


def test_a_note_counts_the_quieted_findings(distributed, table, caplog):
    from whyodd import spark

    spark.explain(Detector().fit(table).review(table, {239: False}), distributed)
    assert "Verdicts have quieted 1 finding." in caplog.messages


def test_a_long_table_is_sampled_from_end_to_end(session):
    from whyodd import spark

    long = session.range(200_000, numPartitions=4).selectExpr("id / 1000 as place", "id % 7 as day")
    detector = spark.fit(Detector(), long)
    assert detector.n_samples_fit_ == 50_000
    assert detector.schema_ == Detector().fit(long.toArrow()).schema_


def test_a_missing_column_is_named_on_the_driver(distributed, table):
    from whyodd import spark

    with pytest.raises(ColumnError, match="'age'"):
        spark.explain(Detector().fit(table), distributed.drop("age"))


def test_the_documented_example(distributed):
    page = (Path(__file__).parents[1] / "docs/scale.md").read_text()
    names = {"table": distributed}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["findings"].count() == 240


def test_awkward_names_and_a_time_zone_with_an_offset(session, table):
    from whyodd import spark

    awkward = table.rename({"age": "age.years", "sex": "Row", "city": "Flagged"}).with_columns(
        seen=pl.col("hired").cast(pl.Datetime("us", "UTC"))
    )
    zone = session.conf.get("spark.sql.session.timeZone")
    session.conf.set("spark.sql.session.timeZone", "+05:30")
    try:
        frame = session.createDataFrame(awkward.to_arrow(compat_level=pl.CompatLevel.oldest()))
        found = spark.explain(spark.fit(Detector(), frame), frame, keep_columns=True)
        assert {"age.years", "input_Row", "input_Flagged", "seen"} <= set(found.columns)
        assert [row.row for row in found.filter("flagged").collect()] == [239]
    finally:
        session.conf.set("spark.sql.session.timeZone", zone)


def test_spark_connect(table, tmp_path):
    table.write_parquet(tmp_path / "staff.parquet")
    script = """if True:
        import pyarrow.parquet, pyspark.sql, whyodd, whyodd.spark
        session = pyspark.sql.SparkSession.builder.remote("local[1]").getOrCreate()
        frame = session.createDataFrame(pyarrow.parquet.read_table("staff.parquet"))
        found = whyodd.spark.explain(whyodd.spark.fit(whyodd.Detector(), frame), frame)
        rows = [row.row for row in found.filter("flagged").collect()]
        print(type(found).__module__, rows, flush=True)
        session.stop()
    """
    pytest.importorskip("grpc_status")
    local = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    # To a file, since the server that it starts would hold a pipe open.
    with (tmp_path / "log").open("w") as log:
        command = [sys.executable, "-c", script]
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | local, stdout=log, stderr=log, timeout=200
        )
    assert "pyspark.sql.connect.dataframe [239]" in (tmp_path / "log").read_text()


def test_a_fleet_is_scored_by_machine_as_in_a_local_run(session):
    from whyodd import spark

    fleet = machine_log(5, 2).drop("is_outlier").head(1200)
    fleet = fleet.with_columns(pl.col("time").dt.to_string("%Y-%m-%d %H:%M"))
    fleet[1000, "vibration"] = 30
    detector = Detector().fit(fleet.head(760))
    found = spark.explain(detector, session.createDataFrame(fleet.rows(), fleet.columns))
    local = detector.explain(fleet)
    assert local["flagged"].any()
    assert_frame_equal(pl.DataFrame(found.toArrow()), local, abs_tol=1e-2)


def test_repeats_are_found_across_partitions(session, table):
    from whyodd import spark

    twice = pl.concat([table, table[3]])
    frame = session.createDataFrame(twice.rows(), twice.columns)
    found = pl.DataFrame(spark.explain(Detector().fit(twice), frame).toArrow())
    assert found.filter(row=240)["reason"].item() == "the row repeats row 3"
