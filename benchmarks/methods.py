"""Measures the questions that the two articles leave open, and prints a table for each.

    python benchmarks/methods.py FOLDER [--questions depth width] [--suites hics] [--every 3]

FOLDER holds one folder of Parquet tables for each suite. A table has a label `is_outlier`, and may
have `odd_columns`, which names the columns that make a row odd. No detector learns from either.
"""

import argparse
import logging
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from whyodd.columns import Hints, Schema
from whyodd.columns.encoding import CATEGORIES, Encoding
from whyodd.detectors import detector_class
from whyodd.errors import ColumnError
from whyodd.networks.autoencoder import LEAST_VARIANCE, steps_rule, width_rule

BATCH_SIZE = 64
Settings = dict[str, Any]


class Table:
    def __init__(self, path: Path, seed: int) -> None:
        frame = pl.read_parquet(path)
        self.suite, self.labels = path.parent.name, frame["is_outlier"].to_numpy() > 0
        self.causes = frame.get_column("odd_columns", default=None)
        self.rows = frame.drop("is_outlier", "odd_columns", strict=False)
        # A suite stores its categories as text, even those whose levels are digits.
        categorical = tuple(self.rows.select(pl.selectors.string()).columns)
        self.schema = Schema.infer(self.rows, Hints(categorical=categorical))
        self.shared = {"categorical": categorical, "random_state": seed}
        self._scores: dict[str, np.ndarray] = {}

    @cached_property
    def entries(self) -> np.ndarray:
        values = self.schema.parse(self.rows).values
        return Encoding.fit(self.schema.used, values, "minmax", "raw").encode(values).T

    @cached_property
    def units(self) -> int:
        return width_rule(self.entries)

    def for_steps(self, steps: int) -> int:
        """The number of epochs nearest to `steps` batches."""
        return max(round(steps * BATCH_SIZE / len(self.rows)), 1)

    def scores(self, method: str = "autoencoder", **settings: Any) -> np.ndarray:
        detector = detector_class(method)(**self.shared, **settings)
        key = repr((method, detector.get_params()))
        if key not in self._scores:
            self._scores[key] = detector.fit(self.rows).outlier_score(self.rows)
        return self._scores[key]

    def by_suite(self) -> dict[str, np.ndarray]:
        """The heading that this table counts under, and its outliers."""
        return {self.suite: self.labels}

    def by_kind(self) -> dict[str, np.ndarray]:
        """The same by what is known of the outliers' columns. A table of numbers has none."""
        categories = [column.name for column in self.schema.used if column.is_category]
        if not categories:
            return {}
        if not any(column.is_number for column in self.schema.used):
            return {"categories only": self.labels}
        if self.causes is None:
            return {"both kinds": self.labels}
        in_category = self.causes.is_in(categories).fill_null(False).to_numpy()
        return {"odd category": in_category, "odd number": self.labels & ~in_category}


def depth(table: Table) -> dict[str, Settings]:
    code, width = table.units, table.entries.shape[1]
    outer, inner = (round(width ** (1 - part) * code**part) for part in (1 / 3, 2 / 3))
    middle = round((width * code) ** 0.5)
    return {
        "one layer": {},
        "gradual, three layers": {"hidden": (middle, code, middle)},
        "gradual, five layers": {"hidden": (outer, inner, code, inner, outer)},
    }


def width(table: Table) -> dict[str, Settings]:
    epochs, entries = table.for_steps(steps_rule(table.units)), table.entries.shape[1]
    fixed = {"2 units": 2, "32 units": 32, "80% of the entries": round(0.8 * entries)}
    return {"the rule": {}} | {
        name: {"hidden": units, "epochs": epochs} for name, units in fixed.items()
    }


def epochs(table: Table) -> dict[str, Settings]:
    fixed = {f"{count} epochs": count for count in (3, 10, 30, 100)}
    return {"the rule": {}} | {name: {"epochs": count} for name, count in fixed.items()}


def share(table: Table) -> dict[str, Settings]:
    """The true share stands in for what a well-informed user would give."""
    true = float(table.labels.mean())
    # Outliers 3 deviations out along a direction of their own give it a variance of 9 * share.
    narrower = width_rule(table.entries, max(LEAST_VARIANCE, 9 * true))
    return {
        "not given": {},
        "given: a narrower code": {"hidden": narrower} if narrower < table.units else {},
        "given: fewer steps": {"epochs": table.for_steps(steps_rule(table.units, true))},
        "given: fewer steps, trimmed batches": {"outlier_share": true},
    }


def scaling(table: Table) -> dict[str, Settings]:
    return {name: {"scaling": name} for name in ("minmax", "standard")}


def categories(table: Table) -> dict[str, Settings]:
    return {
        f"{name}, {scaling}": {"categories": name, "scaling": scaling}
        for scaling in ("minmax", "standard")
        for name in CATEGORIES
    }


def methods(table: Table) -> dict[str, Settings]:
    names = "autoencoder", "replicator", "vae", "som", "boltzmann"
    return {name: {"method": name} for name in names}


def hics(table: Table) -> dict[str, Settings]:
    return {name: {"method": name} for name in ("autoencoder", "hics")}


QUESTIONS: dict[str, Callable[[Table], dict[str, Settings]]] = {
    ask.__name__: ask for ask in (depth, width, epochs, share, scaling, categories, methods, hics)
}


def measure(table: Table, question: str) -> list[dict[str, Any]]:
    """The ROC AUC of each variant, for each group of outliers against the normal rows."""
    groups = table.by_kind() if question == "categories" else table.by_suite()
    results = []
    for group, outliers in groups.items():
        if not outliers.any():
            continue
        rows, variants = outliers | ~table.labels, QUESTIONS[question](table)
        scores = (table.scores(**settings)[rows] for settings in variants.values())
        aucs = [100 * roc_auc_score(outliers[rows], each) for each in scores]
        results += [
            {"variant": variant, "group": group, "auc": auc, "gain": auc - aucs[0]}
            for variant, auc in zip(variants, aucs, strict=True)
        ]
    return results


def markdown(results: pl.DataFrame) -> str:
    """Mean AUC by group, and the mean gain over the first variant with its standard error."""
    groups = results.group_by("group").agg(size=pl.len() // pl.n_unique("variant")).sort("group")
    lines = [["", *(f"{group} ({size})" for group, size in groups.rows()), "gain"]]
    lines.append(["---"] * len(lines[0]))
    for (variant,), own in results.group_by("variant", maintain_order=True):
        means = own.group_by("group").agg(pl.mean("auc")).sort("group")["auc"]
        gains = own["gain"].to_numpy()
        gain = f"{gains.mean():+.1f} ± {gains.std() / len(gains) ** 0.5:.1f}" if gains.any() else ""
        lines.append([variant, *(f"{mean:.1f}" for mean in means), gain])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", nargs="+", choices=QUESTIONS, default=list(QUESTIONS))
    parser.add_argument("--suites", nargs="+", default=["adbench", "hics", "mixed", "planted"])
    parser.add_argument("--every", type=int, default=1, help="take every Nth table of a suite")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.getLogger("whyodd").setLevel(logging.ERROR)

    results: dict[str, list[dict[str, Any]]] = {question: [] for question in args.questions}
    for suite in args.suites:
        paths = sorted((args.folder / suite).glob("*.parquet"))
        if not paths:
            parser.error(f"There are no Parquet tables in {args.folder / suite}.")
        for path in paths[:: args.every]:
            print(suite, path.stem, file=sys.stderr)
            table = Table(path, args.seed)
            for question, found in results.items():
                try:
                    found += measure(table, question)
                except ColumnError as refusal:
                    print(f"  left out of {question}: {refusal}", file=sys.stderr)
            jax.clear_caches()  # thousands of compiled networks would fill the memory
    for question, found in results.items():
        if found:
            print(f"\n## {question}\n\n{markdown(pl.DataFrame(found))}")


if __name__ == "__main__":
    main()
