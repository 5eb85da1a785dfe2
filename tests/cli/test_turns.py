import subprocess
import sys
from pathlib import Path

import pytest

import whyodd
from whyodd.files.locks import locked


@pytest.mark.parametrize("command", ["review", "fit --verdicts link"])
def test_a_run_waits_its_turn_and_keeps_the_verdicts_given_meanwhile(run, staff, command):
    run("fit staff.csv --model m")
    Path("link").symlink_to("m")
    Path("b.csv").write_text("row,verdict\n20,fine\n")
    words = f"{command} staff.csv --model link --verdicts b.csv".split()
    with locked(Path("m")):
        second = subprocess.Popen([sys.executable, "-m", "whyodd", *words], stderr=subprocess.PIPE)
        assert any(b"Waiting for another run" in line for line in second.stderr)
        whyodd.load("m").review(whyodd.read_table("staff.csv"), {239: True}).save("m")
    second.communicate()
    assert second.returncode == 0 and Path("link").is_symlink()
    assert len(whyodd.load("m").model_.feedback.verdicts) == 2
    assert not list(Path().glob(".*"))


def test_a_lock_file_that_was_left_behind_blocks_nobody(run):
    Path(".m.lock").touch()
    assert "Waiting" not in run("fit staff.csv --model m").stderr
    assert not Path(".m.lock").exists()
