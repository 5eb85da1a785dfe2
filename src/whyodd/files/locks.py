"""Lets the runs that change one file take turns, so that each builds on the last one's work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whyodd.files.writing import check_output, writing

log = logging.getLogger("whyodd")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other run holds `path`, and hold it for the block.

    The system frees the lock of a process that dies, so a lock file left behind blocks nobody.
    """
    from filelock import FileLock, Timeout

    check_output(path)
    target = path.resolve()  # every link to one file leads to one lock
    marker = target.with_name(f".{target.name}.lock")
    lock = FileLock(marker, mode=0o666)  # others may share the folder
    with writing(path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.warning("Waiting for another run to finish with %s.", path)
            lock.acquire()
    try:
        yield
    finally:
        # Removed while it is held: a run that waits sees that, and locks a new file.
        with suppress(OSError):
            marker.unlink()
        lock.release()
