"""What every detector shares: scikit-learn's interface, in front of the engine."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from whyodd.columns import Cells, Schema
from whyodd.columns.retyping import restyled
from whyodd.detectors import detector_class
from whyodd.engine import fitting
from whyodd.engine.logs import with_time_index
from whyodd.engine.matching import Changes
from whyodd.engine.mending import chosen_changes, sure_changes
from whyodd.engine.model import Model, threshold_of
from whyodd.engine.monitor import Monitor
from whyodd.engine.options import Options
from whyodd.engine.review import review
from whyodd.engine.tables import Rows, Slice, Table, like
from whyodd.errors import ColumnError, WhyoddError
from whyodd.findings import Findings, merge_patterns
from whyodd.saved import load_model, save_model
from whyodd.scoring.assessment import Assessment

T = TypeVar("T")
Rename = Mapping[str, str] | None
Without = Sequence[str] | None

log = logging.getLogger("whyodd")


@dataclass(kw_only=True, eq=False, repr=False)
class BaseDetector(Options, OutlierMixin, BaseEstimator):
    """A table is a pandas, Polars or PyArrow frame, or a 2-D array.

    The methods that judge a table take `rename`, which maps a column's new name to its fitted one,
    and `without`, which lists the fitted columns that are gone.

    Parameters
    ----------
    trusted
        Every row given to `fit` is known to be normal.
    false_alarms
        The share of clean rows that may be flagged. It can be changed after fitting.
    random_state
        The seed that fixes everything; None draws one.
    id, label, ignore
        The column to show beside each finding, and columns never to learn from.
    categorical, numeric, date
        Columns to read as that kind, whatever they look like.
    missing, decimal, day_first
        Further spellings of "missing", the decimal mark, and the order in 01/02/2024.
    time, by
        For a log in time order: the column of its times, and the one that names each machine.
        None detects them, and `time=False` says that the table is no log.
    n_jobs
        The threads to work on. None takes the cores that the process may use, up to 8, and -1
        all of them. It can be changed after fitting, and makes no difference to the results.

    Attributes
    ----------
    schema_
        How each column was read.
    flagged_share_, n_samples_fit_
        The share of the fit rows that were flagged, and their number.
    """

    def published(self) -> fitting.Published | None:
        """The method to fit in place of the default."""
        return None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is normal in `X`. `y` is ignored."""
        table = Table(X, jobs=self.n_jobs)
        return self.fit_rows(table if self.published() else with_time_index(X, table, self))

    def fit_rows(self, table: Rows) -> Self:
        """`fit`, for a table that the engine has opened."""
        self.__dict__.pop("model_", None)  # a fit that fails must not leave the earlier model
        self.model_ = fitting.fit(table, self, self.published())
        return self

    def review(
        self,
        X: Any,
        verdicts: Mapping[Any, bool],
        *,
        rename: Rename = None,
        without: Without = None,
    ) -> Self:
        """Learn from `verdicts`, which map a row's position in `X`, or a pattern's name, to True
        (a problem) or False.

        Findings like the fine ones go quiet, and rows like the problems rise. Verdicts add up over
        calls, and a second one on a row replaces the first. `fit` forgets them.
        """
        model = self.model(rename, without)
        feedback = review(model, model.match(Table(X)), verdicts).feedback
        self.model_ = replace(self.model_, feedback=feedback)
        return self

    def outlier_score(
        self, X: Any, *, rename: Rename = None, without: Without = None
    ) -> np.ndarray:
        """(rows,), higher is odder: a clean row passes score s about once in 10**s rows."""
        return np.concatenate(self._map(X, lambda found, _: found.scores, rename, without))

    def cell_scores(self, X: Any, *, rename: Rename = None, without: Without = None) -> np.ndarray:
        """(rows, columns of `X`), higher is odder. 0 for a column that is not judged."""

        def of_all_columns(found: Assessment, part: Slice) -> np.ndarray:
            lines = {column.name: line for line, column in enumerate(self.schema_.judged)}
            scores = np.vstack([found.cell_scores, np.zeros(len(part.rows))], dtype=np.float32)
            return scores[[lines.get(name, -1) for name in part.frame.columns]]

        return np.hstack(self._map(X, of_all_columns, rename, without))[: len(Table(X).names)].T

    def row_errors(self, X: Any) -> np.ndarray:
        """(rows,): the method's own measure of each row, before it is calibrated."""
        return np.concatenate(
            self._map(X, lambda found, _: self.model_.combiner.errors(found.evidence))
        )

    def explain(
        self,
        X: Any,
        *,
        all_rows: bool = False,
        keep_columns: bool = False,
        rename: Rename = None,
        without: Without = None,
    ) -> Any:
        """The findings, one line for each row of `X`, in its kind of frame.

        The columns are `row`, the id column if there is one, `score`, `flagged`, `columns` and
        `reason`. Flagged rows and near misses have a reason; with `all_rows`, every row has.
        `keep_columns` appends the columns of `X`.
        """
        findings = self._findings(X, all_rows, keep_columns, rename, without)
        if shift := self.model().shift(findings.flagged_cells, len(findings.table)):
            log.warning(shift)
        return like(X, findings.table, same_rows=True)

    def explain_cells(
        self, X: Any, *, all_rows: bool = False, rename: Rename = None, without: Without = None
    ) -> Any:
        """One line for each odd cell of the flagged rows, or of all rows.

        The columns are `row`, `pattern`, `column`, `value`, `expected`, `given`, `kind`,
        `suggested` and `apply`, which is true for the suggestions that `mend` applies.
        """
        findings = self._findings(X, all_rows, False, rename, without)
        cells = merge_patterns(findings.cells if all_rows else findings.flagged_cells)
        is_flagged = pl.col("row").is_in(findings.table.filter("flagged")["row"].implode())
        return like(X, cells.with_columns(pl.col("apply") & is_flagged))

    def mend(
        self, X: Any, *, cells: Any = None, rename: Rename = None, without: Without = None
    ) -> Any:
        """A copy of `X` with the sure suggestions applied, and every other cell as it was.

        `cells` is what `explain_cells` gave, as a frame or a file, and may have been edited. Its
        lines whose `apply` is true are then applied instead, which needs no fit.
        """
        from whyodd.columns.replacing import replaced  # PyArrow is slow to import

        table = Table(X)
        if cells is None:
            model = self.model(rename, without)
            return replaced(X, sure_changes(model, model.match(table)))
        table = table.renamed([(rename or {}).get(name, name) for name in table.names])
        if self.__sklearn_is_fitted__():  # `explain_cells` calls columns by their fitted names
            with suppress(ColumnError):
                table = self.model(rename, without).match(Table(X))
        return replaced(X, restyled(chosen_changes(table, cells), table.whole()))

    def episodes(self, X: Any, *, rename: Rename = None, without: Without = None) -> Any:
        """One line for each fault in a log, oldest first.

        The columns are `first_row`, `last_row`, `start`, `end`, `rows`, `score`, `columns` (the
        first to go wrong is first), `reason`, and the `by` column if there is one.
        """
        model = self.model(rename, without)
        return like(X, model.episodes(model.match(Table(X))))

    def machines(self, X: Any, *, rename: Rename = None, without: Without = None) -> Any:
        """One line for each machine of a log, worst first, as it stands at its last row.

        The columns are the `by` column if there is one, `score`, `since`, `columns` and `reason`.
        """
        model = self.model(rename, without)
        episodes = model.log_episodes(model.match(Table(X)), "machines")
        return like(X, episodes.machines(model.threshold))

    def monitor(self, *, rename: Rename = None, without: Without = None) -> Monitor:
        """Something whose `explain(rows)` scores a log piece by piece, as one whole run would."""
        return Monitor(self.model(rename, without))

    def score_samples(self, X: Any, **changes: Any) -> np.ndarray:
        """(rows,), lower is odder, as in scikit-learn."""
        return -self.outlier_score(X, **changes)

    def decision_function(self, X: Any, **changes: Any) -> np.ndarray:
        """(rows,), negative for a flagged row."""
        return self.score_samples(X, **changes) - self.offset_

    def predict(self, X: Any, **changes: Any) -> np.ndarray:
        """(rows,): -1 for a flagged row and 1 for any other."""
        return np.where(self.decision_function(X, **changes) < 0, -1, 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `whyodd.load` reads."""
        model = self.model()
        saved_as = detector_class(model.method)
        methods = [name for name in dir(saved_as) if not name.startswith("__") and name != "fit"]
        for kind in type(self).__mro__:
            replaced = [
                name
                for name in methods
                if callable(vars(kind).get(name)) and not name.startswith("set_")
            ]
            if replaced and kind not in saved_as.__mro__:
                raise WhyoddError(
                    f"{kind.__name__} has its own {replaced[0]}, and a model file holds no code, "
                    f"so it would load as a plain {saved_as.__name__} and judge differently. "
                    "Use pickle."
                )
        parameters = {
            field.name: model.parameters.get(field.name, field.default)
            for field in fields(saved_as)
        }
        save_model(replace(model, parameters=parameters), path)

    def model(self, rename: Rename = None, without: Without = None) -> Model:
        """The fitted model at the present false-alarm rate, for the engine's other fronts."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        gone = [without] if isinstance(without, str) else () if without is None else without
        changes = Changes(rename or {}, tuple(gone), self.label)
        return self.model_.for_use(self.false_alarms, changes, self.n_jobs)

    @property
    def threshold(self) -> float:
        """The score above which a row is flagged."""
        return threshold_of(self.false_alarms)

    @property
    def offset_(self) -> float:
        return -self.model().threshold

    @property
    def schema_(self) -> Schema:
        return self.model().schema

    @property
    def flagged_share_(self) -> float:
        return self.model().flagged_share

    @property
    def n_samples_fit_(self) -> int:
        return self.model().rows

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.model().has_names:
            raise AttributeError("The fitted table had no column names.")
        return np.array([column.name for column in self.schema_.columns], object)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _map(
        self,
        X: Any,
        then: Callable[[Assessment, Slice], T],
        rename: Rename = None,
        without: Without = None,
    ) -> list[T]:
        model = self.model(rename, without)
        return list(model.stream(model.match(Table(X)), then))

    def _findings(
        self, X: Any, all_rows: bool, keep_columns: bool, rename: Rename, without: Without
    ) -> Findings:
        model = self.model()

        def findings(assessment: Assessment, part: Slice) -> Findings:
            found = model.findings(assessment, all_rows=all_rows, keep_columns=keep_columns)
            return found.renumbered(part.rows)

        return Findings.join(self._map(X, findings, rename, without))

    def _parse(self, X: Any) -> Cells:
        model = self.model()
        return model.parse(model.match(Table(X)).whole())


def load(path: str | os.PathLike[str]) -> BaseDetector:
    """The detector that `save` wrote to `path`."""
    model = load_model(path)
    parameters: dict[str, Any] = {
        k: list(v) if isinstance(v, tuple) else v for k, v in model.parameters.items()
    }
    detector = detector_class(model.method)(**parameters)
    detector.model_ = model
    return detector
