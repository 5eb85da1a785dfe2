"""A zip file is either a workbook or a wrapper around one table."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from whyodd.errors import FileError

_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


def open_zip(path: Path, mode: str) -> IO[bytes]:
    """The only file in a zip, or a workbook as it is."""
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return path.open(mode)
        names = [entry.filename for entry in archive.infolist() if _is_content(entry)]
        if len(names) > 1:
            names = [name for name in names if not _is_leaflet(name)] or names
        if len(names) != 1:
            shown = ", ".join(map(repr, names[:5])) + ", …" * (len(names) > 5)
            raise FileError(
                f"The zip file holds {len(names):,} files{f' ({shown})' * bool(names)}, not one "
                "table. Unpack it, and name the file to read."
            )
        if archive.getinfo(names[0]).flag_bits & 1:
            raise FileError("The zip file has a password. Unpack it, and name the file to read.")
        return archive.open(names[0])  # which stays open after the archive has closed


def _is_content(entry: zipfile.ZipInfo) -> bool:
    """Not a folder, nor what macOS adds."""
    parts = PurePosixPath(entry.filename).parts
    return not entry.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts)


def _is_leaflet(name: str) -> bool:
    return PurePosixPath(name).name.lower().startswith(("readme", "license", "licence"))
