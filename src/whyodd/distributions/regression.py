"""The weighted sum of other numbers that a number nearly equals, despite outliers."""

import numpy as np

EXACT = 0.02  # of a number's spread. A sum that misses by no more may have any number of terms
ROWS_PER_TERM = 15


def regress(lines: np.ndarray) -> tuple[np.ndarray, float]:
    """Factors that bring a sum of `lines` near a constant, and its spread over the first line's.

    The first factor is 1, and a line that hardly helps gets 0.
    """
    lines = lines.compress(np.isfinite(lines).all(0), 1).astype(np.float64)
    size = min(len(lines), lines.shape[1] // ROWS_PER_TERM + 1)
    factors = np.zeros(len(lines))
    if size < 2:
        return factors, np.inf
    lines = _centred(lines[:size])
    misses = (np.abs(lines) / (np.abs(lines).mean(1, keepdims=True) + 1e-12)).max(0)
    for _ in range(3):  # least squares on the rows that fit best so far
        inliers = lines.compress(misses <= _upper(misses) + 1e-6, 1)
        covariance = np.cov(inliers) + 1e-18 * np.eye(size)
        precision = np.linalg.inv(covariance + 1e-10 * np.diag(np.diag(covariance)))
        misses = np.abs(_centred(precision[0] / precision[0, 0] @ lines))
    factors[:size] = _pruned(precision, exact=precision[0, 0] * covariance[0, 0] > EXACT**-2)
    sums, spread = factors[:size] @ lines, _spread(lines[0])
    if not spread or not _is_even(np.abs(_centred(sums)), lines[0] - sums, spread):
        return factors, np.inf
    return factors, _spread(sums) / spread


def _is_even(misses: np.ndarray, predictions: np.ndarray, spread: float) -> bool:
    """Whether a formula does as well at both ends as in between. If not, it has the wrong form."""
    tenth = max(len(misses) // 10, ROWS_PER_TERM)
    ordered = misses[np.argsort(predictions)]
    at_ends = max(np.median(ordered[:tenth]), np.median(ordered[-tenth:]))
    return bool(at_ends <= max(2 * np.median(misses), EXACT / 10 * spread))


def _pruned(precision: np.ndarray, exact: bool) -> np.ndarray:
    """The first line's factors, after dropping inputs one by one, the least telling first."""
    for inputs in range(len(precision) - 1, 0, -1):
        diagonal = np.diag(precision)
        partial = np.where(diagonal > 0, precision[0] ** 2 / (diagonal[0] * diagonal + 1e-300), 2)
        weakest = 1 + partial[1:].argmin()
        # The share of the miss that an input must explain. A loose formula has three at most.
        needed = 0.05 if inputs <= 3 else 0.5 if exact else np.inf
        if partial[weakest] > needed:
            break
        precision = precision - np.outer(precision[weakest], precision[weakest]) / diagonal[weakest]
        precision[weakest] = precision[:, weakest] = 0
    return precision[0] / precision[0, 0]


def _centred(lines: np.ndarray) -> np.ndarray:
    return lines - np.sort(lines)[..., lines.shape[-1] // 2, None]


def _upper(sizes: np.ndarray) -> float:
    return np.sort(sizes)[int(0.9 * len(sizes))]


def _spread(line: np.ndarray) -> float:
    distances = np.abs(_centred(line))
    return distances.clip(max=_upper(distances)).mean()
