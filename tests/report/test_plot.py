import numpy as np
import pytest

import whyodd
from whyodd import plot


def test_curves_are_named_with_their_areas():
    scores, labels = {"good": [1, 2, 3, 4], "bad": [4, 3, 2, 1]}, ["ok", "ok", "ok", "fraud"]
    names = [line.name for line in plot.roc(scores, labels, normal="ok").data]
    assert names == ["good 1.000", "bad 0.000"]
    assert plot.precision_recall(scores["bad"], [0, 0, 0, 1]).data[0].name.endswith("0.250")


def test_scores_by_row_has_a_panel_for_each_set_and_a_colour_for_each_label():
    figure = plot.scores_by_row({"before": [2, 1, 3], "after": [1, 1, 9]}, [0, 0, 1])
    points = [(trace.xaxis, list(trace.y)) for trace in figure.data]
    assert points == [("x", [2, 1]), ("x", [3]), ("x2", [1, 1]), ("x2", [9])]
    assert figure.data[0].marker.color != figure.data[1].marker.color


def test_the_histogram_counts_every_row(detector, staff):
    normal, odd = plot.histogram(detector, staff, staff["is_outlier"]).data
    assert (sum(filter(None, normal.y)), sum(filter(None, odd.y))) == (236, 4)


def test_errors_are_the_cell_scores(detector, staff):
    (bars,) = plot.errors(detector, staff.to_pandas(), 10).data
    assert bars.hovertext == ("sex", "age", "city", "income", "job", "staff_id")
    assert bars.y[:5] == pytest.approx(detector.cell_scores(staff)[10, :5], rel=0.01)
    assert bars.marker.color[3] == 1
    assert [line.name for line in plot.errors(detector, staff, [3, -1]).data] == [
        "Row 3",
        "Row 239",
    ]


def test_an_autoencoders_errors_have_a_sign():
    table = np.random.default_rng(0).random((100, 4))
    detector = whyodd.Autoencoder(hidden=2, epochs=1).fit(table)
    drawn = plot.errors(detector, table, 0).data[0].y
    assert drawn == pytest.approx(detector.signed_errors(table)[0], rel=0.01)


@pytest.mark.parametrize(
    ("columns", "types"),
    [
        (["age"], ["bar", "scatter"]),
        (["age", "city"], ["heatmap", "scatter"]),
        (["age", "income", "job"], ["scatter3d"] * 2 + ["heatmap", "scatter"] * 3),
    ],
)
def test_a_subspace_is_drawn_in_as_many_dimensions_as_it_has(detector, staff, columns, types):
    figure = plot.subspace(detector, staff, 239, columns)
    assert [trace.type for trace in figure.data] == types
    assert "age: 9" in figure.data[1].hovertext[0]


def test_a_subspace_is_by_default_the_rows_own(detector, staff):
    assert "income: ask" in plot.subspace(detector, staff, 10).data[1].hovertext[0]


def test_columns_past_the_third_narrow_the_crowd(detector, staff):
    figure = plot.subspace(detector, staff, 0, ["age", "income", "job", "sex"])
    alike = (staff["sex"] == staff["sex"][0]).to_numpy() & (detector.predict(staff) == 1)
    assert sum(figure.data[0].customdata) == alike.sum()


def test_bad_arguments_are_named(detector, staff):
    with pytest.raises(whyodd.WhyoddError, match="from 0 to 239"):
        plot.errors(detector, staff, 240)
    with pytest.raises(whyodd.ColumnError, match="Did you mean 'age'"):
        plot.subspace(detector, staff, 0, ["agee"])
    with pytest.raises(whyodd.WhyoddError, match="2 labels for 3 rows"):
        plot.roc([1, 2, 3], [0, 1])


def test_no_grey_bar_is_taller_than_a_red_one(detector, staff):
    for row in np.argsort(-detector.outlier_score(staff))[:10].tolist():
        (bars,) = plot.errors(detector, staff, row).data
        heights, colours = np.array(bars.y), np.array(bars.marker.color)
        assert heights[colours == 0].max(initial=0) <= heights[colours == 1].min()
