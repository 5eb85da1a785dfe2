"""Times whyodd beside its peers, in one run. Needs the `peers` extra, and Linux for peak memory.

python benchmarks/speed.py [long] [start] [stream] [invoices] [records] [logs] [wide] [peers]
pg_virtualenv -t python benchmarks/speed.py postgres
"""

import compileall
import copy
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import tables
from sklearn.ensemble import IsolationForest

import whyodd
from whyodd.files import TableWriter

Work = Callable[[], object]

WHYODD = [sys.executable, "-m", "whyodd"]
FOREST_SCRIPT = """
import sys, joblib, pandas
from sklearn.ensemble import IsolationForest
source, *out = sys.argv[1:]
table = pandas.read_csv(source) if source.endswith(".csv") else pandas.read_parquet(source)
with joblib.parallel_config("threading", n_jobs=-1 if len(table) > 10_000 else 1):
    scores = pandas.Series(IsolationForest().fit(table).score_samples(table), name="score")
scores.to_frame().to_parquet(*out) if out else print(scores.nsmallest(10))
"""
INVOICES_SCRIPT = """
import sys, joblib, pandas
from sklearn.ensemble import IsolationForest
table = pandas.read_csv(sys.argv[1], index_col="invoice")
table["total"] = table["total"].str.lstrip("$").astype(float)
for name in ("issued", "due"):
    table[name] = pandas.to_datetime(table[name], format="%d/%m/%Y").astype("int64")
for name in table.select_dtypes(exclude="number"):
    table[name] = table[name].astype("category").cat.codes
with joblib.parallel_config("threading", n_jobs=-1):
    scores = IsolationForest().fit(table).score_samples(table)
pandas.Series(scores, table.index, name="score").to_csv(sys.argv[2])
"""
# A child's peak memory starts from its parent's, so a small go-between starts and measures it.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(*command: object) -> tuple[float, float]:
    """A command's seconds and peak gigabytes."""
    taken, peak = subprocess.check_output([sys.executable, "-c", MEASURED, *command]).split()
    return float(taken), int(peak) * 1024 / 1e9


def race(rounds: int, jobs: dict[str, Callable[[], float]]) -> None:
    """Medians, and their ratios to the first. The jobs take turns, as a machine's pace varies."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(job())
    medians = {name: float(np.median(taken)) for name, taken in times.items()}
    for name, median in medians.items():
        print(f"  {name:50}{median:8.2f} s{median / next(iter(medians.values())):8.2f} times")


def fit_and_score(table: object) -> float:
    return seconds(lambda: whyodd.Detector().fit(table).outlier_score(table))


def forest(X: np.ndarray, jobs: int) -> float:
    with joblib.parallel_config("threading", n_jobs=jobs):
        return seconds(lambda: IsolationForest(n_jobs=jobs).fit(X).score_samples(X))


def long() -> None:
    """Fit and score numbers, in a warm process"""
    X = tables.correlated(1_000_000, 50)
    print(f"  {'1,000,000 x 50, first call':50}{fit_and_score(X):8.2f} s")
    for numbers, jobs in (X, -1), (X[:100_000, :20].copy(), -1), (X[:1000, :20].copy(), 1):
        size = f"{len(numbers):,} x {numbers.shape[1]}"
        race(
            5,
            {
                f"{size}, IsolationForest": lambda: forest(numbers, jobs),
                f"{size}, whyodd": lambda: fit_and_score(numbers),
            },
        )


def start() -> None:
    """1,000 x 20 numbers, whole process"""
    pl.DataFrame(tables.correlated(1000, 20).round(3)).write_csv("small.csv")
    process(*WHYODD, "fit", "small.csv", "--model", "small.whyodd")

    def first_scan() -> float:
        shutil.rmtree("whyodd", ignore_errors=True)  # the cache
        return process(*WHYODD, "scan", "small.csv")[0]

    jobs = {
        "a pandas and IsolationForest script": lambda: process(
            sys.executable, "-c", FOREST_SCRIPT, "small.csv"
        )[0],
        "whyodd scan, the first time": first_scan,
        "whyodd scan": lambda: process(*WHYODD, "scan", "small.csv")[0],
        "whyodd score": lambda: process(*WHYODD, "score", "small.csv", "--model", "small.whyodd")[
            0
        ],
        "whyodd --help": lambda: process(*WHYODD, "--help")[0],
    }
    race(5, jobs)


def stream() -> None:
    """20 numbers from Parquet to Parquet, whole process"""
    for millions in (1, 10):
        with TableWriter(path := Path("long.parquet")) as writer:
            for seed in range(millions):
                writer.write(pl.DataFrame(tables.correlated(1_000_000, 20, seed).round(4)))
        commands = {
            "the forest's script": [sys.executable, "-c", FOREST_SCRIPT, path, "scores.parquet"],
            "whyodd scan --out": [*WHYODD, "scan", path, "--out", "findings.parquet"],
        }
        for name, command in commands.items():
            taken, peak = process(*command)
            print(f"  {f'{millions},000,000 rows, {name}':50}{taken:8.2f} s{peak:8.2f} GB")


def invoices() -> None:
    """1,000,000 x 10 invoices from CSV to CSV, whole process"""
    tables.invoices(1_000_000).drop("description", "clerk").write_csv("bills.csv")
    script = [sys.executable, "-c", INVOICES_SCRIPT, "bills.csv", "scores.csv"]
    scan = [*WHYODD, "scan", "bills.csv", "--out", "findings.csv"]
    jobs = {
        "a pandas and IsolationForest script": lambda: process(*script)[0],
        "whyodd scan --out": lambda: process(*scan)[0],
    }
    race(5, jobs)


def postgres() -> None:
    """10,000,000 x 10 invoices from the PostgreSQL server that PGHOST names, whole process"""
    import psycopg

    table = tables.invoices(10_000_000).drop("description", "clerk")
    table = table.with_columns(
        pl.col("issued", "due").str.to_date("%d/%m/%Y"), pl.col("total").str.strip_prefix("$")
    )
    with psycopg.connect(autocommit=True) as server:
        server.execute(
            "create unlogged table whyodd_bills (invoice text, issued date, due date, vendor text, "
            "town text, country text, product text, quantity int, price numeric, total numeric)"
        )
        try:
            with server.cursor().copy("copy whyodd_bills from stdin (format csv)") as rows:
                for part in table.iter_slices(100_000):
                    rows.write(part.write_csv(include_header=False))
            scan = ["scan", "postgresql://", "--table", "whyodd_bills", "--out", "findings.parquet"]
            taken, peak = process(*WHYODD, *scan)
        finally:
            server.execute("drop table whyodd_bills")
    print(f"  {'whyodd scan --out':50}{taken:8.2f} s{peak:8.2f} GB")


def by_size(sizes: tuple[int, ...], steps: Callable[[int], dict[str, Work | list[str]]]) -> None:
    """A line for each step, and a column for each number of rows. A list is a command's words."""
    lines = defaultdict(list)
    for rows in sizes:
        for name, step in steps(rows).items():
            if isinstance(step, list):
                lines[name].append("{:7.2f} s {:5.2f} GB".format(*process(*WHYODD, *step)))
            else:
                lines[name].append(f"{seconds(step):7.2f} s{'':9}")
    print(f"  {'rows':34}", *(f"{rows:9,}{'':9}" for rows in sizes))
    for name, cells in lines.items():
        print(f"  {name:34}", *cells)


def records() -> None:
    """Invoices: 12 columns, mostly text"""

    def steps(rows: int) -> dict[str, Work | list[str]]:
        table, detector = tables.invoices(rows), whyodd.Detector()
        table.write_csv("bills.csv")
        oddest = np.argsort(-whyodd.Detector().fit(table).outlier_score(table))[:50]
        verdicts = dict(zip(oddest.tolist(), [True, False] * 25, strict=True))
        pl.DataFrame({"row": [*verdicts], "verdict": ["problem", "fine"] * 25}).write_csv(
            "said.csv"
        )
        model = ["bills.csv", "--model", "bills.whyodd"]
        return {
            "read_table": lambda: whyodd.read_table("bills.csv"),
            "fit": lambda: detector.fit(table).save("bills.whyodd"),
            "outlier_score": lambda: detector.outlier_score(table),
            "explain": lambda: detector.explain(table),
            "explain, 1,000 reasons": lambda: detector.explain(table[:1000], all_rows=True),
            "mend": lambda: detector.mend(table),
            "write_report": lambda: whyodd.write_report(detector, table, "bills.html"),
            "review, 50 verdicts": lambda: copy.copy(detector).review(table, verdicts),
            "whyodd scan": ["scan", "bills.csv"],
            "whyodd score --out": ["score", *model, "--out", "findings.csv"],
            "whyodd score --report": ["score", *model, "--report", "bills.html"],
            "whyodd score --out .xlsx": ["score", *model, "--out", "findings.xlsx"],
            "whyodd score --mended": ["score", *model, "--mended", "mended.csv"],
            "whyodd review": ["review", *model, "--verdicts", "said.csv"],
        }

    by_size((1000, 100_000, 1_000_000), steps)


def logs() -> None:
    """Logs of 20 sensors"""

    def steps(rows: int) -> dict[str, Work | list[str]]:
        table, fleet = tables.log(rows), tables.log(rows, machines=rows // 2000)
        detector = whyodd.Detector()
        table.write_csv("log.csv")
        return {
            "fit": lambda: detector.fit(table),
            "episodes": lambda: detector.episodes(table),
            "the same, 2,000 rows a machine": lambda: whyodd.Detector().fit(fleet).episodes(fleet),
            "whyodd scan": ["scan", "log.csv"],
            "whyodd scan --no-time": ["scan", "log.csv", "--no-time"],
        }

    by_size((10_000, 100_000, 1_000_000), steps)
    table = tables.log(20_000)
    detector = whyodd.Detector().fit(table[:10_000])
    for size in (1, 100):
        monitor, pieces = detector.monitor(), table[10_000:][: 100 * size].iter_slices(size)
        taken = np.median([seconds(lambda: monitor.explain(rows)) for rows in pieces])
        print(f"  {f'monitor, {size} at a time':34}{1000 * taken:8.1f} ms a call")


def wide() -> None:
    """2,000 rows of numbers that are all related, whole process"""
    for columns in (500, 5000):
        pl.DataFrame(tables.correlated(2000, columns)).write_parquet("wide.parquet")
        taken, peak = process(*WHYODD, "scan", "wide.parquet")
        print(f"  {f'whyodd scan, {columns:,} columns':50}{taken:8.2f} s{peak:8.2f} GB")


def peers() -> None:
    """Fit and score 200,000 x 50 numbers. Each peer has every core, and large batches"""
    from isotree import IsolationForest as Isotree
    from pyod.models.auto_encoder import AutoEncoder
    from pyod.models.ecod import ECOD
    from sklearn.covariance import LedoitWolf

    X = tables.correlated(200_000, 50)
    fit_and_score(X)
    jobs = {
        "whyodd": lambda: fit_and_score(X),
        "Mahalanobis": lambda: seconds(lambda: LedoitWolf().fit(X).mahalanobis(X)),
        "IsolationForest": lambda: forest(X, -1),
        "isotree, as the forest is set": lambda: seconds(
            lambda: (
                Isotree(ntrees=100, sample_size=256, ndim=1, missing_action="fail")
                .fit(X)
                .predict(X)
            )
        ),
        "PyOD ECOD": lambda: seconds(lambda: ECOD().fit(X)),
        "PyOD AutoEncoder": lambda: seconds(lambda: AutoEncoder(batch_size=1024, verbose=0).fit(X)),
    }
    race(1, jobs)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    compileall.compile_dir(Path(whyodd.__file__).parent, quiet=1)  # as pip does when it installs
    parts = {
        part.__name__: part for part in (long, start, stream, invoices, records, logs, wide, peers)
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = scratch  # the command starts with no compiled code
        wanted = sys.argv[1:] or list(parts)
        parts["postgres"] = postgres  # only if it is asked for, since it needs a server
        for name in wanted:
            print(parts[name].__doc__)
            parts[name]()
