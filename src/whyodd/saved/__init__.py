"""The model file: `file` holds the bytes, `format` the names, and `migration` the older formats."""

from whyodd.saved.file import load_model, save_model

__all__ = ["load_model", "save_model"]
