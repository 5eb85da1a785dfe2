"""How far the views lie from normal, over windows of several lengths."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.blocks import zeroed
from whyodd.series.memory import Batch, RollingSum
from whyodd.series.spread import Spread, filled
from whyodd.series.views import View
from whyodd.series.window_autoencoder import WindowAutoencoder

LENGTHS = 1, 4, 16, 64, 128
LEAST_WINDOWS = 6  # that the fitted rows must hold of a length
QUICK = 16  # rows. Longer windows see slow drift too
CLIP = 15.0  # usual spreads. One wild reading would otherwise fill every window that it is in
STILL = 0.3  # of the usual step. It bounds the logarithm of a roughness
POWER = 0.5  # of the mean of the distances. Below 1, no one of them rules
WEIGHTS = 1.0, 2.0, 1.0, 2.0  # of each view in that mean, and then of the autoencoder
OVER = 5.0  # nats by which the last rows must favour "normal" over "as in the longer window"


class Departure(NamedTuple):
    """How far rows are from normal, in the windows of each length."""

    lengths: np.ndarray  # (lengths, 1)
    weights: np.ndarray  # (lengths, 1): how many gauges look at each
    power: float  # that `broad` has been raised to
    broad: np.ndarray  # (lengths, rows): all sensors together, about 1 for a normal row
    narrow: np.ndarray  # (lengths, rows): the farthest that any one sensor is out, like a z-score
    is_refuted: np.ndarray  # (lengths, rows): the window holds a fault that the last rows lack
    nats: np.ndarray  # (lengths, views, sensors, rows): each sensor alone
    blame: np.ndarray  # (sensors, rows)

    def mean(self, weights: np.ndarray) -> np.ndarray:
        """(rows,): the power mean of `broad` over the lengths."""
        weights = weights * self.weights
        return ((weights * self.broad).sum(0) / weights.sum(0)) ** (1 / self.power)


class Windows(NamedTuple):
    """Some rows' views, and their running sums."""

    views: np.ndarray
    sums: RollingSum

    @classmethod
    def of(cls, views: np.ndarray, batch: Batch, clip: float) -> Self:
        return cls(views, batch.sums("views", views.clip(-clip, clip), max(LENGTHS)))

    @property
    def levels(self) -> RollingSum:
        return self.sums._replace(totals=self.sums.totals[View.LEVEL])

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
    # The defaults are those that release 0.2.0 calibrated its alarms with.
    clip: float = 50.0
    power: float = 0.1
    weights: tuple[float, ...] = 1.0, 1.0, 1.0, 2.0

    @classmethod
    def fit(
        cls, views: np.ndarray, batch: Batch, rng: np.random.Generator
    ) -> tuple[Self, Departure]:
        """Also the departure of these rows, block by block as if they were new."""
        # A machine's level comes from its own rows, so it too must hold a window several times.
        longest = views.shape[-1] / max(3 * len(batch.firsts), LEAST_WINDOWS)
        lengths = tuple(length for length in LENGTHS if length <= max(longest, 1))
        if np.isnan(views).any():
            views = np.stack(
                [filled(view, Spread.fit(zeroed(view), 1)[0].whitening) for view in views]
            )
        windows = Windows.of(views, batch, CLIP)
        means, levels = windows.means(lengths), windows.levels
        fits = [
            [Spread.fit(view, n) for view in part] for part, n in zip(means, lengths, strict=True)
        ]
        fields = range(len(Spread._fields))
        spreads = Spread(*(np.array([[s[k] for s, _ in row] for row in fits]) for k in fields))
        distances = np.array([[distance for _, distance in row] for row in fits])
        coded = [WindowAutoencoder.fit(levels, length, rng) for length in lengths[1:]]
        gauges = cls(
            lengths, spreads, tuple(autoencoder for autoencoder, _ in coded), CLIP, POWER, WEIGHTS
        )
        return gauges, gauges._departure(means, [errors for _, errors in coded], distances)

    def filled(self, views: np.ndarray) -> np.ndarray:
        """A blank must break no relation between sensors."""
        return np.stack(list(map(filled, views, self.spreads.whitening[0])))

    def __call__(self, windows: Windows) -> Departure:
        errors = [autoencoder(windows.levels) for autoencoder in self.autoencoders]
        return self._departure(windows.means(self.lengths), errors)

    def _departure(
        self, means: np.ndarray, errors: list[np.ndarray], distances: np.ndarray | None = None
    ) -> Departure:
        lengths, spreads = np.array(self.lengths, np.float32), self.spreads
        whitened = spreads.whitening @ (means - spreads.centre)
        distances = np.sqrt(_dot(whitened, whitened)) if distances is None else distances
        # Lepski's rule: a window counts only while every shorter one bears it out.
        longer = spreads.whitening[:-1] @ (means[1:] - spreads.centre[:-1])
        nats_over = _dot(longer, longer / 2 - whitened[:-1]) * means.shape[2]
        is_refuted = np.zeros(distances[:, 0].shape, bool)
        is_refuted[1:] = np.logical_or.accumulate((nats_over > OVER).any(1))
        squares = spreads.squares(means) * ~is_refuted[:, None, None]
        # Short windows say best which sensor it is.
        blame = np.einsum("l,lvsr->sr", 1 / lengths / (1 / lengths).sum() / 2, squares)
        if QUICK in self.lengths:
            # One sensor alone is held to more: its last rows must be as far out, on the same side.
            at = self.lengths.index(QUICK)
            sides = means[at:] > spreads.centre[at:]
            most = squares[at] * (lengths[at + 1 :, None, None, None] / QUICK)
            squares[at + 1 :] = np.minimum(squares[at + 1 :], most * (sides[1:] == sides[0]))
        nats = spreads.nats(squares)

        *of_views, of_shapes = self.weights
        weights = sum(of_views) + of_shapes * (lengths > 1)
        broad = np.einsum("v,lvr->lr", np.array(of_views, np.float32), distances**self.power)
        broad[1:] += of_shapes * np.reshape(errors, broad[1:].shape) ** self.power
        narrow = np.sqrt(2 * nats.max((1, 2)))
        return Departure(
            lengths[:, None],
            weights[:, None],
            self.power,
            broad / weights[:, None],
            narrow,
            is_refuted,
            nats,
            blame,
        )


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Over the sensors."""
    return np.einsum("...sr,...sr->...r", one, other)
