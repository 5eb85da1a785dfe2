"""Whatever a command writes, it reads each byte of its source once."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from whyodd import Detector
from whyodd.files import batches, spool, streams

OUTPUTS = "--out o.csv --keep-columns --cells c.csv --episodes e.csv --report r.html"


@pytest.fixture
def shops(rng, monkeypatch):
    """Long enough for dictionaries, with limits so low that it counts as larger than memory."""
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(streams, "HEAD_BYTES", 0)
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 50_000)
    monkeypatch.setattr(batches, "BATCH_CELLS", 4 * 4096)
    shop = rng.integers(4, size=9000)
    towns = np.array(["Lisbon", "Bergen", "Riga", "Porto"], object)[shop]
    towns[7] += "n"
    prices = [f"${price:.2f}" for price in rng.normal(70, 10, 9000)]
    return pl.DataFrame({"shop": [f"S{n}" for n in shop], "town": list(towns), "price": prices})


@pytest.fixture
def reads(monkeypatch):
    """The number of bytes that each opening of a file called `table` has read."""
    counts, plain_open = [], io.open

    class Counted(io.FileIO):
        def readinto(self, buffer):
            counts[-1] += (count := super().readinto(buffer))
            return count

    def counted_open(path, mode="r", *arguments, **options):
        if Path(str(path)).stem != "table" or mode != "rb":
            return plain_open(path, mode, *arguments, **options)
        counts.append(0)
        return io.BufferedReader(Counted(path), 16)

    monkeypatch.setattr(io, "open", counted_open)
    return counts


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
def test_scan_reads_its_source_once(run, shops, reads, suffix):
    path, copy = Path(f"table.{suffix}"), "m.parquet" if suffix == "parquet" else "m.csv"
    getattr(shops, f"write_{suffix}")(path)
    if suffix == "csv":
        total = shops["price"].str.slice(1).cast(pl.Float64).sum()
        path.write_text(f"{path.read_text()}Total,,${total:.2f}\n")
    run(f"scan {path} {OUTPUTS} --mended {copy}")

    # A Parquet reader first looks for the footer in the last 64 KB.
    spare = 2**16 if suffix == "parquet" else 16
    assert len(reads) == 1 and 0 <= reads[0] - path.stat().st_size <= spare + 16
    mended = pl.read_parquet(copy) if suffix == "parquet" else pl.read_csv(copy)
    assert mended.equals(
        shops.with_columns(shops["town"].clone().scatter(7, shops[7, "town"][:-1]))
    )


def test_codes_give_the_findings_of_plain_text(run, shops):
    shops.write_csv("table.csv")
    run("scan table.csv --out o.parquet")
    expected = Detector(random_state=0).fit(shops).explain(shops)
    assert pl.read_parquet("o.parquet").drop("line").equals(expected)
