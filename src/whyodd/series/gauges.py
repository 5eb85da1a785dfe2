"""How far the views lie from normal, over windows of several lengths."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.blocks import zeroed
from whyodd.series.rolling import RollingSum, Sums
from whyodd.series.spread import Spread, filled
from whyodd.series.views import View
from whyodd.series.window_autoencoder import WindowAutoencoder

LENGTHS = 1, 4, 16, 64, 128
LEAST_WINDOWS = 6  # that the fitted rows must hold of a length
QUICK = 16  # rows. Longer windows see slow drift too
CLIP = 50.0  # usual spreads. One wild reading would otherwise fill every window that it is in
STILL = 0.3  # of the usual step. It bounds the logarithm of a roughness
SOFT = 0.1  # the power mean of the distances is nearly geometric, so that no one of them rules


class Departure(NamedTuple):
    """How far rows are from normal. Broad departures are about 1 for a normal row."""

    quick: np.ndarray  # (rows,): all sensors together, in the short windows
    broad: np.ndarray  # (rows,): in all windows, and most in the long ones
    nats: np.ndarray  # (lengths, views, sensors, rows): each sensor alone
    blame: np.ndarray  # (sensors, rows)

    @property
    def narrow(self) -> np.ndarray:
        """(rows,): the farthest that any one sensor is out, like a z-score."""
        return np.sqrt(2 * self.nats.max((0, 1, 2)))


class Windows(NamedTuple):
    """Some rows' views, and their running sums."""

    views: np.ndarray
    sums: Sums

    @classmethod
    def of(cls, views: np.ndarray, rolling: RollingSum) -> Self:
        return cls(views, rolling.extend(views.clip(-CLIP, CLIP)))

    @property
    def levels(self) -> Sums:
        return Sums(self.sums.totals[View.LEVEL], self.sums.reach)

    def means(self, lengths: tuple[int, ...]) -> np.ndarray:
        """(lengths, views, sensors, rows)"""
        means = np.stack([self.views, *map(self.sums.mean, lengths[1:])])
        roughness = means[:, View.ROUGHNESS].clip(-1)
        means[:, View.ROUGHNESS] = np.log(1 + roughness / np.float32(1 + STILL))
        return means


class Gauges(NamedTuple):
    lengths: tuple[int, ...]
    spreads: Spread  # stacked as (lengths, views, ...)
    autoencoders: tuple[WindowAutoencoder, ...]

    @classmethod
    def fit(cls, views: np.ndarray, rng: np.random.Generator) -> tuple[Self, Departure]:
        """Also the departure of these rows, block by block as if they were new."""
        lengths = tuple(n for n in LENGTHS if n == 1 or n * LEAST_WINDOWS <= views.shape[-1])
        if np.isnan(views).any():
            views = np.stack(
                [filled(own, Spread.fit(zeroed(own), 1)[0].whitening) for own in views]
            )
        windows = Windows.of(views, RollingSum(max(lengths)))
        means, levels = windows.means(lengths), windows.levels
        fits = [
            [Spread.fit(own, n) for own in part] for part, n in zip(means, lengths, strict=True)
        ]
        fields = range(len(Spread._fields))
        spreads = Spread(*(np.array([[s[k] for s, _ in row] for row in fits]) for k in fields))
        distances = np.array([[distance for _, distance in row] for row in fits])
        coded = [WindowAutoencoder.fit(levels, length, rng) for length in lengths[1:]]
        gauges = cls(lengths, spreads, tuple(autoencoder for autoencoder, _ in coded))
        return gauges, gauges._departure(means, distances, [errors for _, errors in coded])

    def filled(self, views: np.ndarray) -> np.ndarray:
        """A blank must break no relation between sensors."""
        return np.stack(list(map(filled, views, self.spreads.whitening[0])))

    def __call__(self, windows: Windows) -> Departure:
        means, levels = windows.means(self.lengths), windows.levels
        errors = [autoencoder(levels) for autoencoder in self.autoencoders]
        return self._departure(means, self.spreads.distance(means), errors)

    def _departure(
        self, means: np.ndarray, distances: np.ndarray, errors: list[np.ndarray]
    ) -> Departure:
        lengths = np.array(self.lengths, np.float32)
        # An autoencoder counts twice, beside the three views of its length.
        soft = np.vstack([*distances, *errors, *errors]) ** SOFT
        spans = np.append(lengths.repeat(len(View)), np.tile(lengths[1:], 2))
        quick = soft[spans <= QUICK].mean(0) ** (1 / SOFT)
        broad = np.average(soft, 0, spans**0.25) ** (1 / SOFT)
        squares = self.spreads.squares(means)
        # Short windows say best which sensor it is.
        weights = 1 / lengths
        blame = np.einsum("l,lvsr->sr", weights / weights.sum() / 2, squares)
        if QUICK in self.lengths:
            # A long window counts only while the last rows bear it out.
            at = self.lengths.index(QUICK)
            sides = means[at:] > self.spreads.centre[at:]
            most = squares[at] * (lengths[at + 1 :, None, None, None] / QUICK)
            squares[at + 1 :] = np.minimum(squares[at + 1 :], most * (sides[1:] == sides[0]))
        return Departure(quick, broad, self.spreads.nats(squares), blame)
