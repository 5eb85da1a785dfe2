"""Times a scan of a long log beside the same rows with --no-time, and a monitor.

python benchmarks/logs.py [ROWS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from whyodd import Detector

SENSORS = 20


def long_log(rows: int) -> pl.DataFrame:
    """A reading a minute of sensors that share a daily cycle, with a bias in every 100,000 rows."""
    rng, minutes = np.random.default_rng(0), np.arange(rows)
    values = np.outer(rng.normal(size=SENSORS), np.sin(2 * np.pi * minutes / 1440))
    values += rng.normal(20, 0.3, values.shape)
    values[0, minutes % 100_000 >= 99_700] += 1
    times = np.datetime64("2026-01-01", "ms") + minutes * 60_000
    return pl.DataFrame({"time": times} | {f"s{k}": own.round(3) for k, own in enumerate(values)})


def scan_seconds(path: Path, *options: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "whyodd", "scan", str(path), *options]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def monitor_milliseconds(table: pl.DataFrame, rows_a_call: int) -> float:
    """The median, for each row."""
    monitor, seconds = Detector().fit(table[:10_000]).monitor(), []
    for rows in table[10_000 : 10_000 + 100 * rows_a_call].iter_slices(rows_a_call):
        start = time.perf_counter()
        monitor.explain(rows)
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds)) / rows_a_call


def main(rows: int = 1_000_000) -> None:
    table = long_log(rows)
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "log.csv"))
        for options in (["--no-time"], []):
            seconds = min(scan_seconds(path, *options) for _ in range(2))  # the first compiles
            print(f"scan {' '.join(options):9} {seconds:6.1f} s", flush=True)
    for size in (1, 10, 100):
        print(f"monitor, {size:3} rows a call {monitor_milliseconds(table, size):6.2f} ms a row")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
