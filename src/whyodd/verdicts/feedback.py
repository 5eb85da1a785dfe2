"""All that verdicts have taught a model, and what that does to an assessment."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import CLEAR, Evidence
from whyodd.columns import Schema
from whyodd.columns.fingerprints import fingerprints
from whyodd.context.usual import Usual
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.dismissals import Case, Dismissals, aftermath, largest, stories_of
from whyodd.verdicts.features import RowFeatures
from whyodd.verdicts.regression import Regression, shifted
from whyodd.verdicts.resemblance import Resemblance

KNEE = 0.9  # of the threshold: where the scores of rows that may not be flagged start to level off


class Verdict(NamedTuple):
    fingerprint: int  # of its row, so that a second verdict can replace it
    is_problem: bool
    cases: tuple[Case, ...]  # what it was a verdict on


@dataclass(frozen=True, eq=False)
class Feedback:
    verdicts: tuple[Verdict, ...]
    features: RowFeatures
    regression: Regression
    resemblance: Resemblance

    @classmethod
    def start(cls, usual: Usual, sample: Assessment) -> Self:
        """With no verdict yet. `sample` holds ordinary rows, of which only sums are kept."""
        features = RowFeatures.fit(usual, sample)
        regression = Regression.start(features(sample))
        return cls((), features, regression, Resemblance.start(features.bins))

    def learned(
        self,
        schema: Schema,
        usual: Usual,
        subjects: Assessment,
        sizes: np.ndarray,
        is_problem: np.ndarray,
    ) -> Self:
        """With further verdicts. Each is on so many of the `subjects`, as the checks assess them.

        That is one row, or an episode's rows, for which the first stands.
        """
        verdicts, firsts = {own.fingerprint: own for own in self.verdicts}, sizes.cumsum() - sizes
        prints = fingerprints(schema, subjects.cells.text[firsts]).tolist()
        latest = np.array(list(dict(zip(prints, range(len(prints)), strict=True)).values()), int)
        before = np.array([verdicts[key].is_problem if key in verdicts else -1 for key in prints])
        changed = latest[before[latest] != is_problem[latest]]

        stories = stories_of(subjects, usual)
        for place in changed:
            own = stories[firsts[place] :][: sizes[place]]
            # What is fine is fine in every way. A problem is one for its first reason, at least.
            told = own[0][:1] if is_problem[place] else chain(*own)
            # An episode stirs other sensors too, and the verdict is not on those.
            named = {case.column for story in own[0] for case in story}
            cases = largest(case for case in chain(*told) if case.column in named)
            verdict = Verdict(prints[place], bool(is_problem[place]), cases)
            verdicts[verdict.fingerprint] = verdict

        rows, is_problem = subjects.take(firsts[changed]), is_problem[changed]
        is_new = before[changed] < 0
        features = self.features(rows)
        regression = self.regression.added(
            features[is_new], rows.scores[is_new], is_problem[is_new]
        ).reversed(features[~is_new], is_problem[~is_new])
        resemblance = self.resemblance.counted(rows.cells, is_problem).counted(
            rows.cells.take(np.flatnonzero(~is_new)), ~is_problem[~is_new], times=-1
        )
        return type(self)(tuple(verdicts.values()), self.features, regression, resemblance)

    def adjusted(
        self, schema: Schema, usual: Usual, rows: Assessment, threshold: float
    ) -> Assessment:
        """The regression reorders the rows. To cross the threshold, a row also needs a reason."""
        shifts = np.concatenate(
            [own @ self.regression.weights for own in self.features.chunks(rows)]
        )
        moved, margin = shifted(rows.scores, shifts)
        is_flagged, is_convincing = rows.scores > threshold, margin > 0
        is_fine, is_problem = self._own_verdicts(schema, rows, is_flagged | is_convincing)
        is_dismissed, dismissed_cells = self._dismissed(usual, rows, is_flagged)
        is_quiet = is_fine | (is_dismissed & ~is_problem)
        shared = self.resemblance.assess(rows.cells).cells
        assert shared is not None
        is_similar = shared.max(0) > np.log(2 * len(shared))  # beyond chance, in so many columns

        passes = is_convincing & ~is_quiet & (is_flagged | is_problem | is_similar)
        scores = np.where(passes, threshold + margin, _held_below(threshold, moved))
        # A finding that was not dismissed stays flagged, if by less where it is like fine rows.
        lead = (rows.scores - threshold) * np.exp(shifts.clip(-10, 0) / 2) + margin.clip(0)
        scores = np.where(is_flagged & ~is_quiet, threshold + lead, scores)

        is_lifted = passes | ((scores > rows.scores + 1) & (is_convincing | is_similar))
        is_lead = (np.arange(len(shared))[:, None] == shared.argmax(0)) & (shared > 0)
        lifts = Evidence((is_lead & is_lifted & ~is_flagged) * shared.clip(CLEAR))
        evidence = (_without(dismissed_cells, part) for part in rows.evidence)
        return Assessment(rows.cells, (self.resemblance, *rows.checks), (lifts, *evidence), scores)

    def _own_verdicts(self, schema: Schema, rows: Assessment, asked: np.ndarray) -> np.ndarray:
        """(2, rows): which of the `asked` rows were themselves called fine, and which a problem."""
        said = {own.fingerprint: own.is_problem for own in self.verdicts}
        found = np.zeros((2, len(asked)), bool)
        prints = fingerprints(schema, rows.cells.text.filter(asked)).tolist()
        for row, key in zip(np.flatnonzero(asked), prints, strict=True):
            if key in said:
                found[int(said[key]), row] = True
        return found

    def _dismissed(
        self, usual: Usual, rows: Assessment, is_flagged: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose faults are all fine, and in the others the cells whose faults are."""
        whole, cells = np.zeros(len(is_flagged), bool), np.zeros(rows.objections.shape, bool)
        if all(own.is_problem for own in self.verdicts):
            return whole, cells
        places = {column.name: place for place, column in enumerate(rows.cells.columns)}
        flagged = np.flatnonzero(is_flagged)
        for row, stories in zip(flagged, stories_of(rows.take(flagged), usual), strict=True):
            fine = list(filter(self._dismissals.cover, stories))
            if len(fine) < len(stories):
                cells[[places[case.column] for story in fine for case in story], row] = True
            else:
                whole[row] = bool(fine)
        for after, before in aftermath(rows, flagged):
            whole[after] = whole[before]
        return whole, cells

    @cached_property
    def _dismissals(self) -> Dismissals:
        fine, problems = (
            [case for own in self.verdicts if own.is_problem == side for case in own.cases]
            for side in (False, True)
        )
        return Dismissals(fine, problems)


def _held_below(threshold: float, scores: np.ndarray) -> np.ndarray:
    """In the same order."""
    room = (1 - KNEE) * threshold
    excess = np.maximum(scores - KNEE * threshold, 0)
    return scores - excess + room * excess / (room + excess)


def _without(dismissed: np.ndarray, evidence: Evidence) -> Evidence:
    if evidence.cells is None or not dismissed.any():
        return evidence
    return replace(evidence, cells=evidence.cells * ~dismissed[: len(evidence.cells)])
