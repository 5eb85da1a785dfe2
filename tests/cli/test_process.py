import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from whyodd.cli.cache import private_folder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and permissions")


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"jax", "numpy", "plotly", "polars", "sklearn"}


def test_version(run):
    assert run("--version").stdout == f"whyodd {version('whyodd')}\n"


@posix_only
def test_a_closed_pipe_ends_quietly_with_outputs_and_compiled_code_kept(folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "whyodd", "scan", "staff.csv", "--out", "all.csv"]
    command += ["--method", "som"]  # the default compiles nothing for a small table
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert (folder / "all.csv").exists()
    assert list((folder / "cache" / "whyodd").glob("*/*-cache"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", ["scan staff.csv --method som --fail-on-outliers", "--help"])
def test_a_full_disk_on_standard_output_is_one_message(words):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "whyodd", *words.split()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    [message] = done.stderr.splitlines()
    assert "No space left" in message


# Stands in for a long job that has begun an output.
WAITING = """
import sys, whyodd.cli, whyodd.files
def app(prog_name):
    with whyodd.files.TableWriter("out.csv"):
        print("begun", flush=True)
        if sys.stdin.readline():
            raise KeyError
whyodd.cli.app = app
whyodd.cli.main()
"""


def begun(**options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-c", WAITING], **pipes, **options)
    assert process.stdout.readline().strip() == b"begun"
    return process


@posix_only
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_part_file(folder, name):
    number = getattr(signal, name)
    with begun(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert list(folder.glob(".whyodd-*"))
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert not list(folder.glob(".whyodd-*"))


@posix_only
def test_under_nohup_a_hangup_is_ignored(folder):
    with begun(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=30)
    assert process.returncode == 0
    assert (folder / "out.csv").exists()


def test_a_crash_does_not_exit_as_if_rows_were_flagged():
    with begun() as process:
        assert b"KeyError" in process.communicate(b"crash\n", timeout=30)[1]
    assert process.returncode == 70


@posix_only
def test_the_cache_is_used_only_if_nobody_else_can_write_to_it(monkeypatch):
    cache = private_folder()
    assert cache.stat().st_mode & 0o077 == 0
    cache.parent.chmod(0o777)
    assert private_folder() is None
    cache.parent.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    assert private_folder() is None


def test_no_cache_is_used_where_none_can_be_made(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "staff.csv"))
    assert private_folder() is None


def imported_by(*words):
    command = [sys.executable, "-X", "importtime", "-m", "whyodd", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_small_table_waits_for_no_slow_import(folder):
    fitting = imported_by("fit", "staff.csv", "--model", "staff.whyodd")
    scoring = imported_by("score", "staff.csv", "--model", "staff.whyodd", "--out", "all.csv")
    assert "polars" in fitting & scoring
    assert not (fitting | scoring) & {"jax", "sklearn", "plotly", "pandas"}
    assert not [name for name in scoring if name.startswith("scipy.special")]


def test_jobs_limits_the_threads_of_the_libraries_too(folder):
    script = (
        "import atexit, whyodd.cli;"
        "atexit.register(lambda: print(__import__('polars').thread_pool_size()));"
        "whyodd.cli.main()"
    )
    command = [sys.executable, "-c", script, "scan", "staff.csv", "--jobs", "1"]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "1"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux's CPU affinity")
def test_the_default_number_of_threads_keeps_to_the_affinity():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from whyodd.threads import thread_count; print(thread_count(None))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"1"
