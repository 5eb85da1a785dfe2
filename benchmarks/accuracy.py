"""Measures how well whyodd, its parts and its peers rank the outliers of labelled tables.

    python benchmarks/accuracy.py FOLDER... [--trusted] [--peers iforest knn] [--seeds 3]

Each FOLDER is a suite of Parquet tables. A table has the label `is_outlier`, and may have
`odd_columns`, the comma-joined columns that make a row odd. Neither is learned from.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS
from sklearn.metrics import average_precision_score, roc_auc_score

import whyodd
from whyodd.engine.tables import Table


def columns_found(cell_scores: np.ndarray, names: pd.Index, causes: pd.Series) -> float:
    """The mean share of an outlier's k true columns that are among its k oddest cells."""
    shares = []
    for scores, cause in zip(cell_scores, causes.fillna(""), strict=True):
        if true := set(cause.split(",")) - {""}:
            shares.append(len(true & set(names[np.argsort(-scores)[: len(true)]])) / len(true))
    return float(np.mean(shares))


def measure(path: Path, trusted: bool, peers: list[str], seed: int) -> Iterator[dict]:
    table = pd.read_parquet(path)
    truth = table.filter(["is_outlier", "odd_columns"])
    fitted_on = scored = table.drop(columns=truth.columns)
    if trusted:  # fit on every other normal row, and score the rest
        taught = ~truth["is_outlier"].astype(bool) & (np.arange(len(table)) % 2 == 0)
        fitted_on, scored, truth = scored[taught], scored[~taught], truth[~taught]

    def figures(method: str, scores: np.ndarray) -> dict:
        return {
            "suite": path.parent.name,
            "table": path.stem,
            "method": method,
            "auc": 100 * roc_auc_score(truth["is_outlier"], scores),
            "ap": 100 * average_precision_score(truth["is_outlier"], scores),
        }

    detector = whyodd.Detector(trusted=trusted, random_state=seed).fit(fitted_on)
    whole = figures("whyodd", detector.outlier_score(scored))
    if "odd_columns" in truth:
        cell_scores = detector.cell_scores(scored)
        whole["columns"] = 100 * columns_found(cell_scores, scored.columns, truth["odd_columns"])
    yield whole
    for evidence in detector.model().assess_rows(Table(scored), np.arange(len(scored))).evidence:
        parts = {signal.name: signal.values for signal in evidence.signals}
        if evidence.distance is not None:
            parts["distance"] = evidence.distance
        for name in parts.keys() & {"distance", "surprise", "extreme", "rarity"}:
            yield figures(f"whyodd's {name} alone", parts[name])
    for name in peers:
        yield figures(name, PEERS[name](fitted_on, scored, seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--trusted", action="store_true")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seeds", type=int, default=1, help="of whyodd; a peer has one")
    parser.add_argument("--save", type=Path, help="a CSV file for each table's figures")
    args = parser.parse_args()

    lines = []
    for path in (path for folder in args.folders for path in sorted(folder.glob("*.parquet"))):
        for seed in range(args.seeds):
            found = measure(path, args.trusted, [] if seed else args.peers, seed)
            lines += [line | {"seed": seed} for line in found]
    results = pd.DataFrame(lines)
    if args.save:
        results.to_csv(args.save, index=False)
    means = results.drop(columns=["table", "seed"]).groupby(["suite", "method"], sort=False).mean()
    print(means.round(1).to_string(na_rep=""))
    if args.peers:
        auc = results.pivot_table("auc", ["suite", "table"], "method")
        gaps = auc[["whyodd"]].assign(median_peer=auc[args.peers].median(axis=1))
        print("\nMore than 5 points of AUC below the median peer")
        print(gaps.query("whyodd < median_peer - 5").round(1).to_string())


if __name__ == "__main__":
    main()
