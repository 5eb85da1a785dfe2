import os
import tempfile

import numpy as np
import polars as pl
import pytest

from whyodd.engine import tables
from whyodd.engine.tables import Table
from whyodd.errors import FileError
from whyodd.files import Batch, Source, batches, open_table, source, spool, streams
from whyodd.files.dictionary import CodedFrame, per_value

TABLE = pl.DataFrame({"row": range(5000), "size": [f"{n % 97}" for n in range(4999)] + ["huge"]})
WRITERS = ["write_csv", "write_parquet", "write_ndjson"]


@pytest.fixture
def streamed(monkeypatch, tmp_path):
    """Saves TABLE, with limits so low that it counts as larger than memory."""
    monkeypatch.setattr(spool, "MEMORY_BYTES", 50_000)
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 9000)
    monkeypatch.setattr(batches, "BATCH_CELLS", 100)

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
    assert len(sources[0]) == 5000
    assert Table(sources[1]).sample(seed=2).rows.tolist() != first
    assert Table(TABLE).sample(seed=1).rows.tolist() == first


def test_a_short_table_is_its_own_sample(streamed):
    assert Table(streamed("write_parquet")).sample(seed=0).frame.equals(TABLE)


def test_a_column_takes_one_type_from_all_its_batches(streamed):
    for write in WRITERS:
        schemas = {tuple(batch.frame.dtypes) for batch in streamed(write).batches()}
        assert schemas == {(pl.Int64, pl.String)}


def test_what_is_kept_on_disk_has_no_name(streamed, monkeypatch, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    table = streamed("write_csv")
    status = os.fstat(table._stored._file.fileno())
    assert (status.st_nlink, status.st_mode & 0o077, status.st_size > 0) == (0, 0, True)
    assert not list(folder.iterdir())


def test_no_room_on_disk_names_the_remedy(streamed, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(FileError, match="Set TMPDIR"):
        streamed("write_csv")


def test_text_is_worked_on_once_for_each_distinct_value(monkeypatch):
    monkeypatch.setattr(tables, "SLICE_CELLS", 4000)
    towns = pl.Series("town", [["Riga", None, "Oslo"][row % 3] for row in range(15_000)])
    parts = map(Batch, towns.to_frame().iter_slices(5000))
    table, lengths = Table(Source("towns", parts)).renamed(["city"]), []

    def shouted(text):
        lengths.append(len(text))
        return text.str.to_uppercase()

    for _ in range(2):
        found = pl.concat(table.map(lambda part: per_value(part.frame, "city", shouted)))
        assert found.to_list() == towns.str.to_uppercase().to_list()
    assert lengths == [3]


def test_a_full_dictionary_loses_nothing(monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 100_000)
    frame = pl.DataFrame({"code": [f"c{row // 5}" for row in range(20_000)]})
    kept = [batch.frame for batch in Source("t", map(Batch, frame.iter_slices(5000))).batches()]
    assert [isinstance(part, CodedFrame) for part in kept] == [True, True, False, False]
    assert pl.concat(kept).equals(frame)
