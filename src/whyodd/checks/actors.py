"""Rows that are ordinary one by one, and odd together for their vendor, host or user."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from whyodd.actors.activity import Activity, ActivityTotals
from whyodd.actors.bursts import all_series, find_bursts
from whyodd.actors.deviations import Moments
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings
from whyodd.actors.hours import Timetable, cycles_of, find_odd_hours
from whyodd.actors.newcomers import Newcomers
from whyodd.actors.rhythms import find_rhythms, known_rhythms
from whyodd.actors.roles import Roles, find_roles
from whyodd.actors.silences import find_missing, find_silences
from whyodd.checks.check import Certain, Check, Evidence, Expectation, Priority
from whyodd.checks.episode import Episode
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column, Schema
from whyodd.columns.cells import Context
from whyodd.columns.hashing import look_up
from whyodd.context.quantiles import ReferenceQuantiles

log = logging.getLogger("whyodd")


@dataclass(frozen=True, eq=False)
class Actors(Check):
    """The table at hand is its own yardstick. What the fit saw adds to that in a later table."""

    priority = Priority.ROW

    roles: Roles
    end: float  # of the fitted period
    moments: Mapping[str, Moments]  # of each series
    timetables: tuple[Timetable, ...]  # of each cycle
    rhythms: np.ndarray
    newcomers: Newcomers | None

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        if training.clock is None:
            return None
        roles = find_roles(
            training.sample,
            training.profile.rows,
            training.clock,
            training.key_columns,
            training.actor,
        )
        if roles is None:
            return None
        [activity] = training.totals([ActivityTotals(roles)])
        moments = {
            series.name: Moments.of(series.windows, series.logs).kept()
            for series in all_series(activity)
        }
        timetables = tuple(Timetable.of(activity, cycle).kept() for cycle in cycles_of(activity))
        end = float(np.quantile(activity["end"], 0.99))
        return cls(
            roles, end, moments, timetables, known_rhythms(activity), Newcomers.fit(activity)
        )

    def totals(self, schema: Schema) -> list["Judgement"]:
        return [Judgement(self.roles, self, schema.judged)]

    def judge(self, activity: Activity, columns: tuple[Column, ...]) -> ActorFindings:
        findings = ActorFindings(activity, columns)
        if not len(activity):
            return findings
        is_later = np.quantile(activity["start"], 0.1) >= self.end
        past = self.moments if is_later else {}
        find_bursts(findings, past)
        find_rhythms(findings, self.rhythms if is_later else self.rhythms[:0])
        for cycle, timetable in zip(cycles_of(activity), self.timetables, strict=True):
            find_odd_hours(findings, cycle, timetable if is_later else None)
        if self.roles.keys:
            find_silences(findings, past)
            find_missing(findings, past)
        if activity.is_cut:
            log.warning(
                f"Only the rows since {np.datetime64(int(activity['start'].min()), 's')} were "
                "totalled by actor. To find bursts in earlier ones, give a shorter period."
            )
        elif self.newcomers:
            self.newcomers.find(findings, bool(is_later))
        activity.forget_windows()
        return findings

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((self._blamed + 1, len(cells)), np.float32)
        signal = np.zeros(len(cells), np.float32)
        if verdict := self._verdict(cells.context, cells.columns):
            owners, hints = verdict.of_rows(cells)
            nats[-1] = np.append([finding.nats for finding in verdict.findings.found], 0)[owners]
            # Short of a finding, a busy window only helps to rank its rows.
            signal = np.maximum(nats[-1], LEAST_NATS * hints / (hints + 3))
        return Evidence(nats, (Certain("group", signal),))

    def expect(
        self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles
    ) -> list[Expectation | None]:
        verdict = self._verdict(cells.context, cells.columns)
        assert verdict
        owners = verdict.of_rows(cells.take(places[:, 1]))[0].tolist()
        answers = {owner: verdict.expectation(owner) for owner in set(owners)}
        return [answers[owner] for owner in owners]

    def episodes(self, schema: Schema, context: Context) -> list[Episode]:
        verdict = self._verdict(context, schema.judged)
        return list(map(verdict.episode, verdict.findings.found)) if verdict else []

    @property
    def _blamed(self) -> int:
        return self.roles.keys[0] if self.roles.keys else self.roles.clock.time

    def _verdict(self, context: Context, columns: tuple[Column, ...]) -> "Judged | None":
        return context.totals.get(Judgement(self.roles, self, columns))


@dataclass(frozen=True)
class Judgement(ActivityTotals):
    check: Actors = field(compare=False)
    columns: tuple[Column, ...] = field(compare=False)

    def result(self, merged: list) -> "Judged":  # type: ignore[override]
        return Judged(self, self.check.judge(super().result(merged), self.columns))


@dataclass(frozen=True, eq=False)
class Judged:
    totals: ActivityTotals
    findings: ActorFindings

    def of_rows(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The finding that each row is in, or -1; and its hint."""
        hashes, owners, hints = self._marked
        places = look_up(hashes, self.totals.hashes(self.totals.described(cells)))
        return owners[places], hints[places]

    @cached_property
    def _marked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sorted hashes of the entries that stand out. A last owner and hint serve the rest."""
        owners, hints = self.findings.owner, self.findings.hints
        entries = np.flatnonzero((owners >= 0) | (hints > 0.5))
        hashes = self.totals.hashes(self.findings.activity.frame.select(self.totals.group)[entries])
        entries, hashes = entries[np.argsort(hashes)], np.sort(hashes)
        return hashes, np.append(owners[entries], -1), np.append(hints[entries], np.float32(0))

    def expectation(self, owner: int) -> Expectation:
        finding = self.findings.found[owner]
        return Expectation(
            words="its usual activity",
            kind=finding.kind,
            statement=self._reason(finding),
            cause=f"{finding.kind} {owner}",
            pattern=self.episode(finding).pattern,
        )

    def episode(self, finding: ActorFinding) -> Episode:
        activity, entries = self.findings.activity, finding.entries
        where = " and ".join(
            f"{name} is {value}" for name, value in self.findings.subjects(finding)
        )
        start, end = finding.span or (
            activity["start"][entries].min(),
            activity["end"][entries].max(),
        )
        episode = Episode(
            first_row=None,
            last_row=None,
            start=start,
            end=end,
            rows=0,
            score=float(finding.nats / np.log(10)),
            columns=self._columns(finding),
            reason=self._reason(finding),
            kind=finding.kind,
            where=where or f"{self._columns(finding)[0]} is {finding.when}",
        )
        if finding.span:
            return episode
        return episode._replace(
            first_row=int(activity["first_row"][entries].min()),
            last_row=int(activity["last_row"][entries].max()),
            rows=int(activity["rows"][entries].sum()),
        )

    def _columns(self, finding: ActorFinding) -> list[str]:
        roles, columns = self.findings.activity.roles, self.findings.columns
        names = [name for name, _ in self.findings.subjects(finding)]
        if finding.is_of_money and roles.amount is not None:
            names.append(columns[roles.amount].name)
        return names or [columns[roles.clock.time].name]

    def _reason(self, finding: ActorFinding) -> str:
        subjects = [f"{name} {value}" for name, value in self.findings.subjects(finding)]
        return f"{' with '.join(subjects)} {finding.story}".strip()
