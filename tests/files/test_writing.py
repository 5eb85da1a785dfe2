import polars as pl
import pytest

from whyodd.errors import FileError
from whyodd.files import TableWriter, atomic_path, check_output


def test_an_input_is_never_an_output(tmp_path):
    table = tmp_path / "table.csv"
    table.touch()
    (tmp_path / "soft.csv").symlink_to(table)
    (tmp_path / "hard.csv").hardlink_to(table)
    for name in ("table.csv", "soft.csv", "hard.csv"):
        with pytest.raises(FileError, match="is an input"):
            check_output(tmp_path / name, inputs=[table])


def test_the_check_fails_early_and_leaves_nothing_behind(tmp_path):
    with pytest.raises(FileError, match="is a folder"):
        check_output(tmp_path, inputs=[])
    with pytest.raises(FileError, match="folder does not exist"):
        check_output(tmp_path / "absent" / "out.csv", inputs=[])
    check_output(tmp_path / "out.csv", inputs=[])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interrupted_write_keeps_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), TableWriter(tmp_path / name) as writer:
        writer.write(pl.DataFrame({"n": [1]}))
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("full", [0, 1])
def test_a_write_error_names_its_own_output(tmp_path, suffix, full):
    resource = pytest.importorskip("resource")
    paths = [tmp_path / f"out{suffix}", tmp_path / f"cells{suffix}"]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, before[1]))
    try:
        with (
            pytest.raises(FileError, match=f"{paths[full].name}: File too large. Choose"),
            TableWriter(paths[0]) as first,
            TableWriter(paths[1]) as second,
        ):
            for index, writer in enumerate([first, second]):
                writer.write(pl.DataFrame({"n": range(10**6 if index == full else 1)}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())


def test_an_output_has_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_path(tmp_path / "out") as temporary:
        temporary.chmod(0o600)
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_parquet_keeps_batches_as_they_are(tmp_path):
    frame = pl.DataFrame({"columns": [["a", "b"], []], "text": ["=1+1", None]})
    with TableWriter(tmp_path / "out.parquet") as writer:
        writer.write(frame)
        writer.write(frame)
    assert pl.read_parquet(tmp_path / "out.parquet").equals(pl.concat([frame, frame]))


def test_csv_holds_no_formula_and_keeps_negative_numbers(tmp_path):
    frame = pl.DataFrame(
        {
            "=name": ["=1+1", "@SUM(A1)", "-2+3", "-2.5"],
            "n": [-1, 2, 3, 4],
            "columns": [["+a", "b"], [], ["c"], None],
        }
    )
    with TableWriter(tmp_path / "out.csv") as writer:
        writer.write(frame[:2])
        writer.write(frame[2:])
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'=name,n,columns",
        "'=1+1,-1,\"'+a,b\"",
        "'@SUM(A1),2,",
        "'-2+3,3,c",
        "-2.5,4,",
    ]


def test_an_unknown_suffix_is_refused_at_once(tmp_path):
    with pytest.raises(FileError, match=r"\.csv or \.parquet"):
        TableWriter(tmp_path / "out.xlsx")
