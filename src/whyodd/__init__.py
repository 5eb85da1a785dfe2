"""Finds the odd rows of a table with autoencoders, and says why they are odd."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whyodd.detectors import METHODS
from whyodd.errors import ColumnError, FileError, WhyoddError

if TYPE_CHECKING:
    from whyodd.detectors.autoencoder import Autoencoder
    from whyodd.detectors.base import load
    from whyodd.detectors.boltzmann import BoltzmannMachine
    from whyodd.detectors.default import Detector
    from whyodd.detectors.hics import HiCS
    from whyodd.detectors.replicator import Replicator
    from whyodd.detectors.som import SelfOrganizingMap
    from whyodd.detectors.vae import VariationalAutoencoder
    from whyodd.files import read_table
    from whyodd.report.comparison import compare
    from whyodd.report.page import write_report

__all__ = [
    "Autoencoder",
    "BoltzmannMachine",
    "ColumnError",
    "Detector",
    "FileError",
    "HiCS",
    "Replicator",
    "SelfOrganizingMap",
    "VariationalAutoencoder",
    "WhyoddError",
    "compare",
    "load",
    "read_table",
    "write_report",
]

# scikit-learn takes over a second to import, so each name is loaded at its first use.
_HOMES = {name: f"detectors.{method}" for method, name in METHODS.items()} | {
    "compare": "report.comparison",
    "load": "detectors.base",
    "read_table": "files",
    "write_report": "report.page",
}
_MODULES = ("datasets", "plot", "spark")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"whyodd.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"whyodd.{name}")
    raise AttributeError(f"module 'whyodd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
