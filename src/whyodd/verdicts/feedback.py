"""All that verdicts have taught a model, and what that does to an assessment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import CLEAR, Evidence
from whyodd.checks.episode import Episode
from whyodd.columns import Cells, Schema
from whyodd.columns.fingerprints import fingerprints
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.scoring.assessment import Assessment
from whyodd.totals.repeats import are_repeats
from whyodd.verdicts.cases import Case, Story, largest, stories_of
from whyodd.verdicts.dismissals import Dismissals, aftermath, widened
from whyodd.verdicts.episodes import EpisodeVerdict, is_fine
from whyodd.verdicts.features import RowFeatures
from whyodd.verdicts.regression import Regression, shifted
from whyodd.verdicts.resemblance import Resemblance

KNEE = 0.9  # of the threshold: where the scores of rows that may not be flagged start to level off


class Verdict(NamedTuple):
    """On one row, or on an episode."""

    fingerprint: int  # of its row, so that a second verdict can replace it
    is_problem: bool
    cases: tuple[Case, ...]  # what it was a verdict on
    is_printed: bool = True  # whether its hashes are those of release 0.2.0

    @property
    def key(self) -> int:
        """See `_row_keys`. Release 0.2.0 did not tell a repeat from the row that it repeats."""
        is_repeat = self.is_printed and any(case.kind == "repeat" for case in self.cases)
        return self.fingerprint ^ is_repeat


class PatternVerdict(NamedTuple):
    name: str
    is_problem: bool
    cases: tuple[Case, ...]  # the kinds of fault in it that are fine


@dataclass(frozen=True, eq=False)
class Feedback:
    verdicts: tuple[Verdict, ...]
    features: RowFeatures
    regression: Regression
    resemblance: Resemblance
    patterns: tuple[PatternVerdict, ...] = ()
    episodes: tuple[EpisodeVerdict, ...] = ()

    @classmethod
    def start(cls, usual: ReferenceQuantiles, sample: Assessment) -> Self:
        """With no verdict yet. `sample` holds ordinary rows, of which only sums are kept."""
        features = RowFeatures.fit(usual, sample)
        regression = Regression.start(features(sample))
        return cls((), features, regression, Resemblance.start(features.bins))

    def taken_over(self, schema: Schema) -> Self:
        """For a new fit, whose file must not name what an older file did."""
        columns = {column.name: column for column in schema.used}
        bins = tuple(old.hidden(columns.get(old.name)) for old in self.features.bins)
        features, resemblance = (
            replace(self.features, bins=bins),
            replace(self.resemblance, bins=bins),
        )
        return replace(self, features=features, resemblance=resemblance)

    def learned(
        self,
        schema: Schema,
        usual: ReferenceQuantiles,
        subjects: Assessment,
        sizes: np.ndarray,
        is_problem: np.ndarray,
    ) -> Self:
        """With further verdicts. Each is on so many of the `subjects`, as the checks assess them.

        That is one row, or an episode's rows, for which the first stands.
        """
        firsts, verdicts = sizes.cumsum() - sizes, list(self.verdicts)
        cells, stories = subjects.cells.take(firsts), stories_of(schema, usual, subjects)
        keys, places = _row_keys(schema, cells), self._places(schema, cells)
        before = np.array([verdicts[place].is_problem if place >= 0 else -1 for place in places])
        latest = np.array(list({key: number for number, key in enumerate(keys)}.values()), int)
        changed = latest[before[latest] != is_problem[latest]]

        new_problems: list[Case] = []
        for number in latest:
            cases = _subject(stories[firsts[number] :][: sizes[number]], is_problem[number])
            verdict = Verdict(keys[number], bool(is_problem[number]), cases, is_printed=False)
            if places[number] >= 0:
                verdicts[places[number]] = verdict
            else:
                verdicts.append(verdict)
            if verdict.is_problem and before[number] != 1:
                new_problems += cases
        patterns = tuple(_taken_back(pattern, new_problems) for pattern in self.patterns)

        rows, is_problem = subjects.take(firsts[changed]), is_problem[changed]
        is_new = before[changed] < 0
        features = self.features(rows)
        regression = self.regression.added(
            features[is_new], rows.scores[is_new], is_problem[is_new]
        ).reversed(features[~is_new], is_problem[~is_new])
        resemblance = self.resemblance.counted(rows.cells, is_problem).counted(
            rows.cells.take(np.flatnonzero(~is_new)), ~is_problem[~is_new], times=-1
        )
        parts = tuple(verdicts), self.features, regression, resemblance, patterns, self.episodes
        return type(self)(*parts)

    def with_patterns(
        self, verdicts: Mapping[str, bool], seen: Mapping[str, Iterable[Case]]
    ) -> Self:
        """With verdicts on patterns. Only the kinds of fault `seen` in one become fine."""
        patterns = {pattern.name: pattern for pattern in self.patterns}
        for name, is_problem in verdicts.items():
            earlier = patterns[name].cases if name in patterns else ()
            cases = () if is_problem else largest([*earlier, *map(widened, seen[name])])
            patterns[name] = PatternVerdict(name, is_problem, cases)
        return replace(self, patterns=tuple(patterns.values()))

    def with_episodes(self, verdicts: Iterable[EpisodeVerdict]) -> Self:
        latest = {verdict.subject: verdict for verdict in (*self.episodes, *verdicts)}
        return replace(self, episodes=tuple(latest.values()))

    def quiets(self, episode: Episode) -> bool:
        fine_patterns = [pattern.name for pattern in self.patterns if pattern.cases]
        return episode.pattern in fine_patterns or is_fine(episode, self.episodes)

    def adjusted(
        self, schema: Schema, usual: ReferenceQuantiles, rows: Assessment, threshold: float
    ) -> Assessment:
        """The regression reorders the rows. To cross the threshold, a row also needs a reason."""
        shifts = np.concatenate(
            [chunk @ self.regression.weights for chunk in self.features.chunks(rows)]
        )
        moved, margin = shifted(rows.scores, shifts)
        is_flagged, is_convincing = rows.scores > threshold, margin > 0
        is_fine, is_problem = self._own_verdicts(schema, rows, is_flagged | is_convincing)
        is_dismissed, dismissed_cells = self._dismissed(schema, usual, rows, is_flagged)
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
        checks = self.resemblance, *rows.checks
        return Assessment(rows.cells, checks, (lifts, *evidence), scores, is_flagged & is_quiet)

    def _own_verdicts(self, schema: Schema, rows: Assessment, asked: np.ndarray) -> np.ndarray:
        """(2, rows): which of the `asked` rows were themselves called fine, and which a problem."""
        found, asked_rows = np.zeros((2, len(asked)), bool), np.flatnonzero(asked)
        places = self._places(schema, rows.cells.take(asked_rows))
        for row, place in zip(asked_rows, places, strict=True):
            if place >= 0:
                found[int(self.verdicts[place].is_problem), row] = True
        return found

    def _places(self, schema: Schema, cells: Cells) -> list[int]:
        """For each row, the place of the verdict on it, or -1."""
        known = {verdict.key: place for place, verdict in enumerate(self.verdicts)}
        keys = _row_keys(schema, cells)
        printed = _row_keys(schema, cells, printed=True) if self._has_printed else keys
        return [known.get(key, known.get(old, -1)) for key, old in zip(keys, printed, strict=True)]

    def _dismissed(
        self, schema: Schema, usual: ReferenceQuantiles, rows: Assessment, is_flagged: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose faults are all fine, and in the others the cells whose faults are."""
        whole, cells = np.zeros(len(is_flagged), bool), np.zeros(rows.objections.shape, bool)
        if all(verdict.is_problem for verdict in self._all_verdicts):
            return whole, cells
        places = {column.name: place for place, column in enumerate(rows.cells.columns)}
        flagged = np.flatnonzero(is_flagged)
        by_row = stories_of(schema, usual, rows.take(flagged), self._has_printed)
        for row, stories in zip(flagged, by_row, strict=True):
            standing = [story for story in stories if not self._dismissals.cover(story)]
            if standing:
                fine = _columns(stories) - _columns(standing)
                cells[[places[name] for name in fine], row] = True
            else:
                whole[row] = bool(stories)
        for after, before in aftermath(rows, flagged):
            whole[after] = whole[before]
        return whole, cells

    @property
    def _all_verdicts(self) -> tuple[Verdict | PatternVerdict, ...]:
        return *self.verdicts, *self.patterns

    @cached_property
    def _has_printed(self) -> bool:
        return any(verdict.is_printed for verdict in self.verdicts)

    @cached_property
    def _dismissals(self) -> Dismissals:
        fine, problems = list[Case](), list[Case]()
        for verdict in self._all_verdicts:
            (problems if verdict.is_problem else fine).extend(verdict.cases)
        return Dismissals(fine, problems)


def _row_keys(schema: Schema, cells: Cells, printed: bool = False) -> list[int]:
    """Each row's fingerprint. That a row is fine does not make it fine to enter it twice."""
    return (fingerprints(schema, cells.text, printed) ^ are_repeats(cells)).tolist()


def _subject(rows: list[list[Story]], is_problem: bool) -> tuple[Case, ...]:
    """What a verdict is about, from the stories of its row or of its episode's rows."""
    # What is fine is fine in every way. A problem is one for its first reason, at least.
    told = rows[0][:1] if is_problem else chain(*rows)
    # An episode stirs other sensors too, and the verdict is not on those.
    named = _columns(rows[0])
    return largest(case for case in chain(*told) if case.column in named)


def _columns(stories: list[Story]) -> set[str]:
    return {case.column for story in stories for case in story}


def _taken_back(pattern: PatternVerdict, problems: list[Case]) -> PatternVerdict:
    """Without the kinds of fault that have turned out to hide a problem."""

    def hides_none(fine: Case) -> bool:
        dismissals = Dismissals([fine])
        return not any(dismissals.cover((problem,)) for problem in problems)

    return pattern._replace(cases=tuple(filter(hides_none, pattern.cases)))


def _held_below(threshold: float, scores: np.ndarray) -> np.ndarray:
    """In the same order."""
    room = (1 - KNEE) * threshold
    excess = np.maximum(scores - KNEE * threshold, 0)
    return scores - excess + room * excess / (room + excess)


def _without(dismissed: np.ndarray, evidence: Evidence) -> Evidence:
    if evidence.cells is None or not dismissed.any():
        return evidence
    return replace(evidence, cells=evidence.cells * ~dismissed[: len(evidence.cells)])
