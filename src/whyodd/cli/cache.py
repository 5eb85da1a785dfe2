"""Keeps JAX's compiled code between runs: it takes a second or two to compile."""

import hashlib
import os
import platform
import warnings
from importlib.util import find_spec
from pathlib import Path

MOST_BYTES = 200 * 2**20
_TRAITS = ("model name", "flags", "Features", "CPU implementer", "CPU part")


def use_compilation_cache() -> None:
    """Call this before JAX is imported. A cache that the user has set up is left as it is."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ or not find_spec("filelock"):
        return  # JAX bounds a cache only with filelock
    if folder := private_folder():
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MOST_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        # After a full disk or an entry that was cut short, JAX just compiles again.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def private_folder() -> Path | None:
    """A folder for this user and processor. It holds code, so nobody else may write to it."""
    try:
        root = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or ""
        parent = (Path(root) if Path(root).is_absolute() else Path.home() / ".cache") / "whyodd"
        for folder in (parent, parent / _processor()):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if not _is_private(folder):
                return None
    except (OSError, RuntimeError):  # the latter if the user has no home
        return None
    return folder


def _is_private(folder: Path) -> bool:
    status = folder.stat()
    if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        return False
    return os.access(folder, os.W_OK | os.X_OK)


def _processor() -> str:
    """Machines may share a home folder, and code for one processor can crash on another."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        first = ""
    traits = [line for line in first.splitlines() if line.startswith(_TRAITS)] or [platform.node()]
    return f"{platform.machine()}-{hashlib.sha256(str(traits).encode()).hexdigest()[:12]}"
