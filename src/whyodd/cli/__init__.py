"""The `whyodd` command. Nothing heavy is imported until a command has work to do."""

import errno
import gc
import signal
import sys
import traceback

from whyodd.cli.cache import use_compilation_cache
from whyodd.cli.commands import app


def main() -> None:
    """Settings that belong to the whole process are made here, and nowhere in the library."""
    use_compilation_cache()
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    # Otherwise a thread that words reasons holds up those that do arithmetic.
    sys.setswitchinterval(0.0005)
    _exit_on_signals()
    try:
        app(prog_name="whyodd")
    except Exception as error:  # Python's own exit code would be 1, which means "rows flagged"
        sys.exit(_report(error))
    finally:
        gc.freeze()  # spares a last collection, of everything, at exit


def _exit_on_signals() -> None:
    """An exit removes part files, where the default of these signals would leave them."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _report(error: Exception) -> int:
    from whyodd.cli.messages import BAD_INPUT, CRASH, silence

    if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # such as from --help
        silence(sys.stdout)
        print(f"Error: {error.strerror}. Make room, or write elsewhere.", file=sys.stderr)
        return BAD_INPUT
    traceback.print_exception(error)
    return CRASH
