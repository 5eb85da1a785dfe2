import pytest

from whyodd.cli import jobs
from whyodd.engine import fitting


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("scan absent.csv", "Cannot read absent.csv"),
        ("scan staff.csv --encoding klingon", "no encoding 'klingon'"),
        ("scan staff.csv --label agee", "Did you mean 'age'?"),
        ("scan staff.csv --label city", "--normal"),
        ("scan staff.csv --normal yes", "Give --label"),
        ("scan staff.csv --keep-columns", "Give --out"),
        ("scan staff.csv --false-alarms 2", "--false-alarms cannot be 2"),
        ("scan staff.csv --method forest", "no method 'forest'"),
        ("scan staff.csv --set hidden=8", "has no settings"),
        ("scan staff.csv --method vae --set hiden=8", "Did you mean hidden?"),
        ("scan staff.csv --method vae --set hidden", "NAME=VALUE"),
        ("scan staff.csv --out staff.csv", "is an input"),
        ("scan staff.csv --out a.csv --cells ./a.csv", "two outputs"),
        ("scan staff.csv --out a.txt", ".csv or .parquet"),
        ("scan staff.csv --report labelled.csv", ".html"),
        ("scan staff.csv --report absent/r.html", "folder does not exist"),
        ("fit staff.csv --model staff.csv", "is an input"),
        ("score staff.csv --model labelled.csv", "not a whyodd model"),
        ("compare labelled.csv --label is_outlier --method forest", "iforest"),
    ],
)
def test_bad_input_gives_one_message_before_any_work(run, folder, monkeypatch, command, message):
    monkeypatch.setattr(fitting, "fit", lambda *_: pytest.fail("The work had started."))
    before = contents(folder)
    result = run(command, exit_code=2)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert result.stdout == ""
    assert contents(folder) == before


def test_the_encoding_is_noted_unless_it_is_named(run, folder, staff):
    text = staff.rename({"age": "возраст"}).write_csv()
    (folder / "russian.csv").write_bytes(text.encode("cp1251"))
    command = "fit russian.csv --model m --method som"
    assert "Read the text as Windows-1252" in run(command).stderr
    named = run(f"{command} --encoding cp1251")
    assert "возраст" in named.stdout
    assert not named.stderr


def test_score_guards_its_model(run):
    run("fit staff.csv --model m.parquet")
    assert "is an input" in run("score staff.csv --model m.parquet --out m.parquet", 2).stderr
    assert "learned from 'sex'" in run("score staff.csv --model m.parquet --label sex", 2).stderr


def test_ctrl_c_ends_quietly_and_leaves_old_outputs_alone(run, folder, monkeypatch):
    def interrupted(*arguments, scan_table=jobs.scan_table, **options):
        scan_table(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(jobs, "scan_table", interrupted)
    (folder / "old.csv").write_text("old")
    before = contents(folder)
    assert run("scan staff.csv --out old.csv --cells new.csv", exit_code=130).output == ""
    assert contents(folder) == before
