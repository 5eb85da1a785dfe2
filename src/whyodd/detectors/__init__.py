"""The estimators: thin fronts to the engine, in the manner of scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING

from whyodd.errors import WhyoddError

if TYPE_CHECKING:
    from whyodd.detectors.base import BaseDetector

# Method name -> class. A method's module has its name, and is imported only when it is used.
METHODS = {
    "default": "Detector",
    "autoencoder": "Autoencoder",
    "replicator": "Replicator",
    "vae": "VariationalAutoencoder",
    "som": "SelfOrganizingMap",
    "boltzmann": "BoltzmannMachine",
    "hics": "HiCS",
}


def detector_class(method: str) -> "type[BaseDetector]":
    if method not in METHODS:
        raise WhyoddError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    return getattr(import_module(f"{__name__}.{method}"), METHODS[method])
