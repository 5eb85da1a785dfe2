"""Properties that hold on any small table."""

import numpy as np
import polars as pl
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import whyodd
from whyodd.checks.repeats import Repeats

CELLS = st.sampled_from(
    [
        st.floats(),
        st.floats(-3, 3) | st.none(),
        st.integers(0, 3),
        st.sampled_from([0] * 12 + [1, 250]),
        st.just(7),
        st.sampled_from(["red", "green", "blue", None]),
        st.booleans(),
    ]
)


@st.composite
def tables(draw):
    """One to four columns, of which the first can always be learned from. Rows may repeat."""
    rows = draw(st.integers(10, 30))
    first = draw(st.sampled_from([st.integers(0, 2), st.sampled_from(["up", "down"])]))
    kinds = [first, *draw(st.lists(CELLS, max_size=3))]
    columns = {
        f"c{i}": draw(st.lists(kind, min_size=rows, max_size=rows)) for i, kind in enumerate(kinds)
    }
    return pl.concat([pl.DataFrame(columns, strict=False)] * draw(st.integers(1, 3)))


@settings(max_examples=30, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(table=tables(), trusted=st.booleans(), random=st.randoms())
def test_scores_are_finite_and_depend_only_on_the_row(tmp_path_factory, table, trusted, random):
    detector = whyodd.Detector(trusted=trusted).fit(table)
    scores = detector.outlier_score(table)
    assert np.isfinite(scores).all()
    assert np.isfinite(detector.cell_scores(table)).all()
    assert detector.explain(table, all_rows=True).height == table.height

    rows = random.sample(range(table.height), table.height)
    columns = random.sample(table.columns, table.width)
    cut = random.randrange(table.height)
    path = tmp_path_factory.mktemp("models") / "model.whyodd"
    detector.save(path)
    batches = [detector.outlier_score(part) for part in (table[:cut], table[cut:])]
    # A repeat is the one finding that depends on other rows.
    alone = np.ones(table.height, bool)
    if any(isinstance(check, Repeats) for check in detector.model().checks):
        alone = ~table.is_duplicated().to_numpy()
    shuffled = detector.outlier_score(table[rows])
    np.testing.assert_array_equal(shuffled[alone[rows]], scores[rows][alone[rows]])
    np.testing.assert_array_equal(detector.outlier_score(table.select(columns)), scores)
    np.testing.assert_array_equal(np.concatenate(batches)[alone], scores[alone])
    np.testing.assert_array_equal(whyodd.load(path).outlier_score(table), scores)
