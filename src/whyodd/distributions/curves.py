"""For each column, a table from a value to its rarity in nats.

One form serves any spread of values, with gaps and several groups, and costs one look-up a cell.
The table's knots are close together near a column's centre, and ever farther apart outwards.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from whyodd.distributions.groups import NEAR, Grouping
from whyodd.distributions.scales import Group
from whyodd.distributions.tails import shared_prior

HALF = 255  # knots on either side of the centre
BLOCK_CELLS = 1 << 15  # that are looked up together, and stay in the processor's cache
_BEND = 3  # half of the knots lie within e**3 units of the centre


class Curves(NamedTuple):
    """`nats` is (columns, knots), and the rest are (columns, 1)."""

    zero: np.ndarray  # with `knee`, the column's `Scale`
    knee: np.ndarray
    centre: np.ndarray  # on that scale
    unit: np.ndarray
    by_level: np.ndarray  # whether the column is a category, with a knot for each level
    nats: np.ndarray

    @classmethod
    def fit(cls, width: int, groupings: Mapping[int, Grouping]) -> Self:
        """A column without a grouping gets no nats for any value."""
        zero, knee, centre, unit = np.zeros((4, width, 1), np.float32)
        nats, unit[:] = np.zeros((width, 2 * HALF + 1), np.float32), 1
        every_group = [group for grouping in groupings.values() for group in grouping.groups]
        prior = shared_prior([tail for group in every_group for tail in group.tails])
        for column, (scale, groups, _, spread, _) in groupings.items():
            # The knots are centred on the group with the most values off its centre.
            widest = max(groups, key=lambda group: sum(len(t.distances) for t in group.tails))
            zero[column], knee[column] = np.nan_to_num(scale.zero), scale.knee
            centre[column] = scale.apply(np.array(widest.centre))
            unit[column] = max(tail.unit for tail in widest.tails)
            knots = centre[column] + unit[column] * knot_offsets()
            slack = NEAR * min(spread, 10 * unit[column, 0])
            counts = [_as_far_out(g, knots, slack, prior, g is widest) for g in groups]
            nats[column] = np.log(sum(len(group.values) for group in groups) / np.max(counts, 0))
        return cls(zero, knee, centre, unit, np.zeros((width, 1), bool), nats)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(columns, rows) -> nats of the same shape; 0 for NaN."""
        nats = np.empty(values.shape, np.float32)
        step = max(BLOCK_CELLS // max(values.shape[1], 1), 1)
        for start in range(0, len(values), step):
            block = slice(start, min(start + step, len(values)))
            nats[block] = Curves(*(field[block] for field in self))._nats_of(values[block])
        return nats

    def _nats_of(self, values: np.ndarray) -> np.ndarray:
        places = self._places(values)
        is_known = places >= 0
        if not is_known.all():
            places[~is_known] = 0
        below = np.floor(places).clip(0, 2 * HALF - 1)
        places -= below
        below += np.arange(0, self.nats.size, 2 * HALF + 1, dtype=np.float32)[:, None]
        table, below = self.nats.ravel(), below.astype(np.intp)
        places *= np.diff(table).take(below, mode="clip")
        places += table.take(below, mode="clip")
        return places if is_known.all() else places * is_known

    def _places(self, values: np.ndarray) -> np.ndarray:
        """Among the knots, with a fraction for what lies between two."""
        offsets = values - self.centre
        if (logged := self.knee[:, 0] > 0).any():
            sizes = values[logged] - self.zero[logged]
            in_logs = np.copysign(np.log(1 + np.abs(sizes) / self.knee[logged]), sizes)
            offsets[logged] = in_logs - self.centre[logged]
        stretched = np.log(1 + np.abs(offsets) / self.unit)  # `log1p` is far slower
        places = HALF + np.copysign(HALF * stretched / (stretched + _BEND), offsets)
        places[self.by_level[:, 0]] = values[self.by_level[:, 0]].clip(max=2 * HALF)
        return places


def knot_offsets() -> np.ndarray:
    """How many units each knot lies from the centre."""
    shares = np.clip(np.arange(-HALF, HALF + 1) / HALF, -0.95, 0.95)
    return np.sign(shares) * np.expm1(_BEND * np.abs(shares) / (1 - np.abs(shares)))


def _as_far_out(
    group: Group, places: np.ndarray, slack: float, prior: np.ndarray, is_widest: bool
) -> np.ndarray:
    """How many of a group's values lie as far from its centre as each knot, on either side."""
    # No shape fits every column, so the count is never below that of the values seen about as far
    # out. Each knot is first moved inwards to its neighbour, so that this holds between knots too.
    before, after = np.append(places[0], places[:-1]), np.append(places[1:], places[-1])
    middle = group.scale.apply(np.array(group.centre))
    moved = np.clip(middle, np.minimum(before, places - slack), np.maximum(after, places + slack))
    knots, inner = group.scale.undo(places), group.scale.undo(moved)
    measured = knots if is_widest else inner
    counts = np.empty(len(knots))
    for tail, side in zip(group.tails, (knots < group.centre, knots >= group.centre), strict=True):
        distances = group.scale.distances(measured[side], group.centre, 1)
        expected = tail.expected_beyond(distances, prior)
        seen = tail.seen_beyond(group.scale.distances(inner[side], group.centre, 1))
        counts[side] = np.minimum(2 * np.maximum(expected, seen), len(group.values))
    return np.where(moved == middle, len(group.values), counts)
