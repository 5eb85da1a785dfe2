import re

import numpy as np
import polars as pl
import pytest

import whyodd


def test_scan_names_the_child_with_its_id_and_line(run):
    result = run("scan staff.csv --top 3")
    assert "staff.csv: 240 rows, 6 columns" in result.stdout
    assert re.search(r"amount in \$ +income", result.stdout)
    listed = re.findall(r"staff_id (E\d+), line (\d+): (.*)\n +(.*)", result.stdout)
    assert len(re.findall(r"staff_id E\d+, line", result.stdout)) == 3
    assert listed[0][:2] == ("E239", "241")
    assert "age" in listed[0][2]
    assert all(" is " in reason for *_, reason in listed)  # flagged or not
    assert result.stderr == ""


def test_scan_writes_what_python_finds(run):
    run("scan staff.csv --seed 3 --out all.parquet --keep-columns --cells cells.parquet")
    table = whyodd.read_table("staff.csv")
    detector = whyodd.Detector(random_state=3).fit(table)
    written = pl.read_parquet("all.parquet")
    assert written["line"].to_list() == list(range(2, 242))
    assert written.drop("line").equals(detector.explain(table, keep_columns=True))
    assert pl.read_parquet("cells.parquet").equals(detector.explain_cells(table))


def test_a_label_measures_the_scores_and_the_flags(run):
    printed = run("scan labelled.csv --label is_outlier").stdout
    for measure in ("ROC AUC", "Average precision", "Recall of the flags"):
        assert re.search(rf"{measure} +1\.000", printed)
    assert re.search(
        r"ROC AUC +0\.000", run("scan labelled.csv --label is_outlier --normal true").stdout
    )


def test_standard_input_is_read(run, folder):
    assert "E239" in run("scan -", input=(folder / "staff.csv").read_bytes()).stdout


def test_a_saved_model_scores_as_scan_does(run, folder):
    run("scan staff.csv --out scanned.csv")
    assert "Fitted on 240 rows" in run("fit staff.csv --model m").stdout
    result = run("score labelled.csv --model m --label is_outlier --out scored.csv --report r.html")
    assert (folder / "scored.csv").read_text() == (folder / "scanned.csv").read_text()
    assert "ROC AUC" in result.stdout
    assert result.stderr == ""
    assert "E239" in (folder / "r.html").read_text("utf-8")


def test_flags_fail_the_command_only_on_request(run):
    run("fit staff.csv --model m --trusted")
    assert whyodd.load("m").trusted
    run("score staff.csv --model m --false-alarms 0.5")
    run("score staff.csv --model m --false-alarms 0.5 --fail-on-outliers", exit_code=1)
    calm = run("score staff.csv --model m --false-alarms 1e-300 --fail-on-outliers --cells c.csv")
    assert "No row is flagged" in calm.stdout
    assert pl.read_csv("c.csv").shape == (0, 9)


def test_notes_go_to_standard_error_once(run, staff):
    run("fit staff.csv --model m")
    staff.with_columns(age=pl.col("age") + 500).write_csv("later.csv")
    result = run("score later.csv --model m")
    assert result.stderr.count("Ignoring 'is_outlier'") == 1
    assert result.stderr.count("shifted") == 1
    assert "Note" not in result.stdout


def test_settings_and_column_options_reach_the_detector(run):
    run(
        "fit labelled.csv --model m --method autoencoder --set hidden=4,2,4 --set activation=relu "
        "--set epochs=2 --label is_outlier --ignore sex --categorical age --missing x --month-first"
    )
    detector = whyodd.load("m")
    assert (detector.hidden_, detector.activation) == ((4, 2, 4), "relu")
    assert (detector.missing, detector.day_first) == (["x"], False)
    kinds = [column.kind for column in detector.schema_.columns]
    assert kinds == ["id", "ignored", "category", "category", "number", "category", "label"]


@pytest.mark.parametrize("terminal", [False, True])
def test_cells_and_names_are_neither_markup_nor_control_codes(run, staff, terminal):
    name, cell = "[/bold]:smile:\x1b[2J", "\x1b]0;title\x07[red]x"
    table = staff.drop("is_outlier").rename({"age": name})
    table[239, "income"] = cell
    table.write_parquet("odd.parquet")
    env = {"TTY_COMPATIBLE": str(int(terminal)), "COLUMNS": "80", "TERM": "xterm"}
    printed = re.sub(r"\x1b\[[\d;]*m", "", run("scan odd.parquet", env=env).stdout)
    assert r"[/bold]:smile:\x1b[2J" in printed
    assert r"\x1b]0;title\x07[red]x" in printed
    assert not re.search(r"[\x1b\x07]", printed)
    assert not terminal or max(map(len, printed.splitlines())) <= 80


def test_compare_prints_and_writes_each_method(run, folder):
    printed = run(
        "compare labelled.csv --label is_outlier --method lof --method default --method iforest "
        "--out results.csv --report results.html"
    ).stdout
    results = pl.read_csv("results.csv")
    assert re.findall(r"^  (\w+) +\d\.\d{3}", printed, re.MULTILINE) == results["method"].to_list()
    assert sorted(results["method"]) == ["default", "iforest", "lof"]
    assert np.all(np.diff(results["auc"]) <= 0)
    assert (folder / "results.html").exists()


def test_the_demo_finds_the_child_and_writes_a_report(run, folder):
    printed = run("demo").stdout
    assert "age is 9" in printed
    assert (folder / "whyodd-demo.html").exists()


def test_score_takes_a_renamed_and_a_dropped_column(run):
    run("fit staff.csv --model m")
    later = pl.read_csv("staff.csv").rename({"income": "salary", "age": "Age "}).drop("sex")
    later.write_csv("later.csv")
    assert "--without" in run("score later.csv --model m", 2).stderr
    result = run("score later.csv --model m --rename salary=income --without sex --top 1")
    assert "line 241: " in result.stdout
    assert result.stderr == ""
