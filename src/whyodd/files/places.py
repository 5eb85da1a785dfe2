"""Where a table lies: in one file, in several, in a folder, or behind a database's URL."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from whyodd.errors import FileError
from whyodd.files.unpacking import is_leaflet

Location = str | os.PathLike[str]
Where = Location | Sequence[Location]
STDIN = "standard input"
_URL = re.compile(r"(?i)[a-z][\w+]+(?::\w+)?:/")  # one letter would be a drive
_PARQUET = ".parquet", ".pq"
_NO_TABLES = re.compile(
    r"(?i)\.(?:md|rst|pdf|html?|docx?|pptx?|png|jpe?g|gif|svg|py|r|ipynb|sh|sql|ya?ml|toml|ini"
    r"|crc|md5|sha\d*|whyodd)$|^thumbs\.db$"
)


class Part(NamedTuple):
    """One of the files of a table."""

    name: str  # what messages call it
    path: Path | None  # None for standard input
    in_folder: Path | None = None  # its path within the folder that was named


def url_in(where: Where) -> str | None:
    """The URL, if that is what was given."""
    locations = _listed(where)
    urls = [location for location in locations if _URL.match(location)]
    if urls and len(locations) > 1:
        raise FileError("A database's URL must be the only source. Join its tables with --query.")
    return urls[0] if urls else None


def parts_of(where: Where, note: Callable[[str], None]) -> list[Part]:
    """Each file once, in the order given."""
    parts: dict[Path | None, Part] = {}
    for location in _listed(where):
        path = None if location == "-" else Path(location).expanduser()
        found = _in_folder(path, note) if path and path.is_dir() else [Part(_name(location), path)]
        for part in found:
            if parts.setdefault(part.path and part.path.resolve(), part) is not part:
                note(f"{part.name} is named twice, and is read once.")
    if not parts:
        raise FileError("The list of files is empty. Check the pattern that made it.")
    return list(parts.values())


def name_of(where: Where) -> str:
    """Without its folders, which a report that is passed on should not tell of."""
    first, *others = (Path(name).name or name for name in map(_name, _listed(where)))
    return f"{first} and {len(others):,} more" if others else first


def short_names(parts: Sequence[Part]) -> list[str]:
    """Without the folders that they share, which a finding that is passed on should not tell."""
    paths = [part.path.absolute() for part in parts if part.path]
    shared = os.path.commonpath([path.parent for path in paths]) if paths else ""
    return [p.path.absolute().relative_to(shared).as_posix() if p.path else STDIN for p in parts]


def without_password(text: str) -> str:
    """For a message about something that may have been meant as a database's address."""
    return re.sub(r"(?i)((?:password|pwd)\s*=).*", r"\1***", re.sub(r":[^\\]*@", ":***@", text))


def _listed(where: Where) -> list[str]:
    return [os.fspath(one) for one in ([where] if isinstance(where, str | os.PathLike) else where)]


def _name(location: str) -> str:
    return STDIN if location == "-" else without_password(location)


def _in_folder(folder: Path, note: Callable[[str], None]) -> list[Part]:
    """Its tables, without hidden files or markers such as _SUCCESS."""
    files = [
        path.relative_to(folder)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(step.startswith(("_", ".", "~$")) for step in path.relative_to(folder).parts)
    ]
    # Beside the parts of a Parquet table lie manifests and the like.
    tables = [path for path in files if path.suffix.lower() in _PARQUET] or sorted(
        (path for path in files if not (_NO_TABLES.search(path.name) or is_leaflet(path.name))),
        key=_natural_order,
    )
    if not tables:
        raise FileError(f"The folder {folder} holds no tables. Name another, or a file.")
    if others := sorted(set(files) - set(tables)):
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        note(f"Skipped {others[0]}{more} in {folder}. To read other files too, name each.")
    return [Part(str(folder / path), folder / path, path) for path in tables]


def _natural_order(path: Path) -> str:
    """So that 2.csv comes before 10.csv."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())
