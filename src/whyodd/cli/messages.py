"""Standard error: progress, notes, and the one message that bad input ends in."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TextIO

import typer
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from whyodd import progress
from whyodd.errors import FileError, WhyoddError
from whyodd.report.printable import printable

PATIENCE = 1.0  # seconds before a piece of work is shown
BAD_INPUT, CRASH, CLOSED_PIPE = 2, 70, 141

log = logging.getLogger("whyodd")


@contextmanager
def attended() -> Iterator[None]:
    """Show the notes and the progress of the work inside, and end it well if it fails."""
    console = Console(stderr=True)
    notes, bars = _Notes(console), _Bars(console)
    log.addHandler(notes)
    try:
        with progress.shown_by(bars.follow), closing(bars):
            yield
    except WhyoddError as error:
        _say(console, "Error: ", "bold red", str(error))
        raise typer.Exit(BAD_INPUT) from None
    except BrokenPipeError:
        silence(sys.stdout)
        raise typer.Exit(CLOSED_PIPE) from None
    finally:
        log.removeHandler(notes)


@contextmanager
def printing() -> Iterator[None]:
    """Blame standard output for a full disk or the like."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        silence(sys.stdout)
        raise FileError(
            f"Cannot write standard output: {error.strerror}. Send it to another place."
        ) from error


def silence(stream: TextIO) -> None:
    """Drop what a failed stream still holds, as Python would fail to flush it again at exit."""
    with suppress(OSError):  # it has no descriptor
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show work that has no steps to count."""
    for _ in progress.track([None], description):
        yield


def _say(console: Console, kind: str, style: str, message: str) -> None:
    text = Text.assemble((kind, style), printable(message))
    try:
        console.print(text, soft_wrap=not console.is_terminal)
    except OSError:  # a note that cannot be shown is no reason to stop, nor to change the exit code
        silence(sys.stderr)


class _Notes(logging.Handler):
    """Prints each note once, though every batch may give it again."""

    def __init__(self, console: Console) -> None:
        super().__init__(logging.WARNING)
        self.console = console
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self.said:
            self.said.add(note)
            _say(self.console, "Note: ", "yellow", note)


class _Bars(Progress):
    """Bars that appear once their work has lasted, and leave nothing behind."""

    def __init__(self, console: Console) -> None:
        super().__init__(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )

    def get_renderables(self) -> Iterable[RenderableType]:
        yield self.make_tasks_table(task for task in self.tasks if (task.elapsed or 0) > PATIENCE)

    def follow(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        task = self.add_task(description, total=total)
        self.start()
        try:
            for item in items:
                yield item
                self.advance(task, getattr(item, "steps", 1))
        finally:
            self.remove_task(task)
            if not self.tasks:
                self.close()

    def close(self) -> None:
        if self.live.is_started:
            self.stop()
