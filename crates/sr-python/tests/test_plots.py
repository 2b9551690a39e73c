import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from conftest import DATA, law
from sr_engine import InputError, NarxRegressor, OdeRegressor, SymbolicRegressor, plots

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")

#: As a formula it would not parse, and drawing would fail.
AWKWARD = r"_$\nonsense$"


def drawn(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    pyplot.close(ax.figure)
    return ax


def test_plots_of_a_regression_show_its_numbers_and_its_names_as_text():
    X, y = law()
    frame = pd.DataFrame({AWKWARD: X[:, 0], "b": X[:, 1], AWKWARD * 2: y})
    fitted = SymbolicRegressor(criterion="cv", bootstrap=5, top=2).fit(frame, AWKWARD * 2)
    model, report, values = fitted.model_, fitted.report_, fitted.predict(frame)
    points = drawn(plots.predictions(model, frame)).lines[0].get_xydata()
    assert np.array_equal(points, np.c_[y, values])
    points = drawn(plots.residuals(model, X[:, :2], y)).lines[0].get_xydata()
    assert np.array_equal(points, np.c_[values, y - values])
    fit, _, folds, chosen = drawn(plots.errors(report)).lines
    assert list(fit.get_xdata()) == list(folds.get_xdata()) == [1, 2, 3, 4, 5, 6]
    assert chosen.get_ydata()[0] == pytest.approx(model.evaluate(frame).rmse)
    front = drawn(plots.errors(report, by="complexity")).lines[0]
    assert list(front.get_xdata()) == [model.complexity for model in report.pareto_front]
    widths = [bar.get_width() for bar in drawn(plots.stability(report)).patches]
    assert widths == list(report.stability.frequencies.values())
    with pytest.raises(InputError, match="bootstrap"):
        plots.stability(SymbolicRegressor().fit(X, y).report_)


def test_plots_of_systems_show_their_runs():
    frame = pd.read_csv(DATA / "predators.csv").rename(columns={"prey": AWKWARD})
    system = OdeRegressor().fit(frame).system_
    ax = drawn(plots.simulation(system, frame))
    assert np.array_equal(ax.lines[0].get_xydata(), np.c_[frame["t"], system.simulate(frame)[:, 0]])
    assert [label.get_text() for label in ax.get_legend().get_texts()] == [AWKWARD, "predators"]

    system = NarxRegressor().fit(DATA / "tank.csv", "level").system_
    assert len(drawn(plots.simulation(system, DATA / "tank.csv")).lines[1].get_xdata()) == 300
    test = system.residual_tests(DATA / "tank.csv")[0]
    bars = drawn(plots.correlations(test)).containers[0]
    assert [bar.get_height() for bar in bars] == test.correlations.tolist()


def test_a_curve_shows_the_data_and_the_band_of_each_group():
    random = np.random.default_rng(0)
    x, kind = np.exp(random.uniform(0, 6, 60)), np.array([AWKWARD, "b"] * 30)
    y = x * np.where(kind == "b", 3, 1) + 0.05 * random.normal(size=60)
    frame = pd.DataFrame({"x": x, AWKWARD: kind, "y": y})
    model = SymbolicRegressor().fit(frame, "y").model_
    ax = drawn(plots.curve(model, frame))
    assert (ax.get_xscale(), ax.get_yscale(), len(ax.collections)) == ("log", "log", 2)
    assert [label.get_text() for label in ax.get_legend().get_texts()] == [AWKWARD, "b"]
    line, points = ax.lines[2:]
    assert np.array_equal(points.get_xydata(), np.c_[x, y][kind == "b"])
    grid = pd.DataFrame({"x": line.get_xdata(), AWKWARD: "b"})
    assert np.array_equal(line.get_ydata(), model.predict(grid))

    X, y = law()
    model = SymbolicRegressor().fit(X, y).model_
    with pytest.raises(InputError, match="along: name one"):
        plots.curve(model, X, y)
    assert "rows moved to" in drawn(plots.curve(model, X, y, along=model.columns[0])).get_title()
