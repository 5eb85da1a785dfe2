import numpy as np
import polars as pl
import pytest

from whyodd.engine import tables
from whyodd.engine.tables import Table
from whyodd.files import open_table, parquet, source, streams

TABLE = pl.DataFrame({"row": range(5000), "size": [f"{n % 97}" for n in range(4999)] + ["huge"]})
WRITERS = ["write_csv", "write_parquet", "write_ndjson"]


@pytest.fixture
def streamed(monkeypatch, tmp_path):
    """Saves TABLE, with limits so low that it counts as larger than memory."""
    monkeypatch.setattr(streams, "SMALL_BYTES", 1000)
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 9000)
    monkeypatch.setattr(source, "BATCH_CELLS", 100)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 100)

    def save(write):
        getattr(TABLE, write)(tmp_path / write)
        return open_table(tmp_path / write)

    return save


@pytest.mark.parametrize("write", WRITERS)
def test_batches_hold_every_row_in_one_schema(streamed, write):
    frames = [batch.frame for batch in streamed(write).batches()]
    assert len(frames) > 3
    assert pl.concat(frames).cast(pl.String).equals(TABLE.cast(pl.String))


def test_lines_run_on_across_batches(streamed):
    lines = np.concatenate([batch.lines for batch in streamed("write_csv").batches()])
    assert lines.tolist() == list(range(2, 5002))


def test_a_sample_is_spread_evenly_and_the_same_in_every_format(streamed, monkeypatch):
    monkeypatch.setattr(tables, "SAMPLE_ROWS", 400)
    sources = [streamed(write) for write in WRITERS]
    first, *others = (
        Table(s).sample(seed=1).frame["row"].cast(pl.Int64).to_list() for s in sources
    )
    assert others == [first, first]
    assert first == sorted(set(first))
    assert len(first) == 400
    assert np.histogram(first, 4, (0, 5000))[0].min() > 75
    assert sources[0].rows == 5000
    assert Table(sources[1]).sample(seed=2).rows.tolist() != first
    assert Table(TABLE).sample(seed=1).rows.tolist() == first


def test_a_short_table_is_its_own_sample(streamed):
    assert Table(streamed("write_parquet")).sample(seed=0).frame.equals(TABLE)
