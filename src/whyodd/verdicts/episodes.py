"""Verdicts on episodes about a vendor, a host or a load. A log's are verdicts on their rows."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple, Self

from whyodd.checks.episode import Episode

FAR_WORSE = 1.5  # times the score that was fine


class EpisodeVerdict(NamedTuple):
    subject: int  # a short hash of its kind, its columns and whom it is about
    is_problem: bool
    score: float

    @classmethod
    def on(cls, episode: Episode, is_problem: bool) -> Self:
        # That one load was rightly small says nothing of the next.
        when = episode.start if episode.kind == "volume" else None
        subject = repr((episode.kind, sorted(episode.columns), episode.where, when and float(when)))
        return cls(zlib.crc32(subject.encode()) >> 8, is_problem, episode.score)


def is_fine(episode: Episode, verdicts: Iterable[EpisodeVerdict]) -> bool:
    """Whether the latest verdict on its subject says so, of an episode that was about as bad."""
    subject = EpisodeVerdict.on(episode, False).subject
    latest = {verdict.subject: verdict for verdict in verdicts}.get(subject)
    return bool(latest and not latest.is_problem and episode.score <= FAR_WORSE * latest.score)
