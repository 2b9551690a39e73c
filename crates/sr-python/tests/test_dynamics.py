import pickle

import numpy as np
import pandas as pd
import pytest
import sympy

from conftest import DATA, sr_json
from sr_engine import (
    DivergenceWarning,
    InputError,
    NarxRegressor,
    OdeRegressor,
    Score,
    SettingError,
    load,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*extrapolating")


def plant(rows=300, seed=0, gain=0.5):
    u, y = np.random.default_rng(seed).uniform(-1, 1, rows), np.zeros(rows)
    for t in range(2, rows):
        y[t] = gain * y[t - 1] + 0.9 * u[t - 2]
    return u, y


def oscillator():
    t = np.linspace(0, 12, 400)
    return np.c_[np.cos(t), -np.sin(t)], t


@pytest.mark.parametrize("shaped", [lambda values: values, lambda values: values[:, None], list])
def test_a_difference_equation_runs_from_arrays(shaped):
    fitted = NarxRegressor().fit(*map(shaped, plant()))
    assert fitted.terms_ == ["y[t-1]", "u[t-2]"]
    np.testing.assert_allclose(fitted.coef_, [0.5, 0.9])
    u, y = plant(seed=1)
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(restored.simulate(shaped(u), shaped(y[:2])), y, atol=1e-12)
    np.testing.assert_allclose(fitted.predict(shaped(u), shaped(y), steps_ahead=5), y, atol=1e-12)
    assert fitted.score(u, y) == pytest.approx(1)


def test_several_outputs_give_dicts_and_columns():
    (u, a), b = plant(), plant(gain=-0.3)[1]
    fitted = NarxRegressor(inputs="pump", target=["a", "b"], degree=1, ylag=1)
    fitted.fit(u, np.c_[a, b])
    assert fitted.terms_ == {"a": ["a[t-1]", "pump[t-2]"], "b": ["b[t-1]", "pump[t-2]"]}
    np.testing.assert_allclose(fitted.simulate(u, np.zeros((2, 2))), np.c_[a, b], atol=1e-12)
    frame = pd.DataFrame({"pump": u, "a": a, "b": b})
    for data in [(frame, ["a", "b"]), (frame["pump"], frame[["a", "b"]])]:
        assert NarxRegressor(degree=1, ylag=1).fit(*data).system_ == fitted.system_
    assert fitted.system_of_sizes([1, 2]).equations["a"].terms == ["pump[t-2]"]


def test_a_series_needs_no_inputs():
    y = np.sin(0.3 * np.arange(100))
    fitted = NarxRegressor().fit(None, y)
    np.testing.assert_allclose(fitted.coef_, [2 * np.cos(0.3), -1])
    np.testing.assert_allclose(
        fitted.simulate(None, np.r_[y[:2], np.full(98, np.nan)]), y, atol=1e-9
    )


def test_validation_bands_and_residual_tests_are_the_commands(tmp_path):
    path, check, saved = DATA / "tank.csv", DATA / "tank_check.csv", tmp_path / "tank.json"
    call = ["narx", path, "--target", "level", "--max-terms", 5, "--validate", check]
    printed = sr_json(*call, "--output", saved)
    table, held = (pd.read_csv(file) for file in (path, check))
    fitted = NarxRegressor(max_terms=5)
    fitted.fit(
        table[["pump"]], table["level"], validate=(held["pump"].values, held["level"].values)
    )
    system = load(saved)
    assert fitted.system_ == system
    tests = [test.correlations.tolist() for test in system.residual_tests(table)]
    assert tests == [test["correlations"] for test in printed["residual_tests"]]

    expected = sr_json("simulate", saved, check, "--interval", 0.9)["outputs"]["level"]
    assert system.simulate_interval(held, level=0.9).upper[2:].tolist() == expected["upper"][2:]
    assert system.evaluate(held) == {"level": Score(expected["rmse"], expected["rrse"])}
    flags = ["--interval", 0.9, "--steps-ahead", 4, "--calibrate", check]
    expected = sr_json("predict", saved, check, *flags)["outputs"]["level"]
    band = system.calibrated(held, steps_ahead=4).predict_interval(
        held, steps_ahead=4, level=0.9, band="conformal"
    )
    assert band.lower[2:].tolist() == expected["lower"][2:]


@pytest.mark.filterwarnings("ignore:the run is diverging")
def test_a_run_that_diverges_warns():
    fitted = NarxRegressor().fit(*plant(30, gain=1.5))
    with pytest.warns(DivergenceWarning):
        values = fitted.simulate(np.ones(3000), [1, 1])
    assert np.isfinite(values[:20]).all()
    assert np.isnan(values[-1])


@pytest.mark.parametrize("times", [oscillator()[1], 12 / 399])
def test_differential_equations_from_times_or_a_step(times):
    X, t = oscillator()
    fitted = OdeRegressor(feature_names=["x", "v"]).fit(X, times)
    assert fitted.terms_ == {"x": ["v"], "v": ["x"]}
    np.testing.assert_allclose(fitted.simulate([1, 0], t), X, atol=1e-7)
    np.testing.assert_allclose(fitted.predict(X, times), X, atol=1e-8)
    np.testing.assert_allclose(fitted.derivatives(X), X[:, ::-1] * [1, -1], atol=1e-8)
    assert pickle.loads(pickle.dumps(fitted)).summary() == fitted.summary()
    assert fitted.to_sympy()["v"].free_symbols == {sympy.Symbol("x", real=True)}


def test_differential_equations_with_an_input_from_arrays_or_a_frame():
    t = np.linspace(0, 10, 300)
    u, x = np.sin(t), (np.sin(t) - np.cos(t)) / 2 + 2 * np.exp(-t)
    fitted = OdeRegressor().fit(x, t, u=u)
    assert str(fitted.system_) == "dx/dt = -1*x + 1*u"
    np.testing.assert_allclose(fitted.simulate(x[0], t, u=u), x, atol=1e-5)
    frame = pd.DataFrame({"x": x, "u": u, "time": t})
    framed = OdeRegressor(time="time", inputs="u").fit(frame)
    assert framed.equation_ == fitted.equation_
    assert np.array_equal(framed.simulate(frame), fitted.simulate(x, t, u=u))
    assert framed.score(frame) == pytest.approx(1)


def test_missing_parts_are_named():
    u, y = plant()
    with pytest.raises(InputError, match="needs y"):
        NarxRegressor().fit(u)
    with pytest.raises(InputError, match="299 rows"):
        NarxRegressor().fit(u, y[1:])
    with pytest.raises(InputError, match='no column "y"'):
        NarxRegressor().fit(u, y).predict(u)
    with pytest.raises(SettingError, match="steps_ahead"):
        NarxRegressor().fit(u, y).predict(u, y, steps_ahead=-1)
    with pytest.raises(SettingError, match="ylag"):
        NarxRegressor(ylag=10**30).fit(u, y)
    with pytest.raises(InputError, match="needs t"):
        OdeRegressor().fit(oscillator()[0])
    with pytest.raises(SettingError, match="equation_rules: expected one of force"):
        OdeRegressor(equation_rules={"x0": {"forse": "1"}}).fit(*oscillator())


def test_a_labelled_initial_state_is_matched_by_name():
    X, t = oscillator()
    fitted = OdeRegressor().fit(pd.DataFrame(X, columns=["x", "v"]), t)
    for state in ({"v": 0, "x": 1}, pd.Series({"v": 0, "x": 1})):
        assert np.array_equal(fitted.simulate(state, t), fitted.simulate([1, 0], t))
    assert list(fitted.feature_names_in_) == ["x", "v"]


@pytest.mark.parametrize("step", [np.timedelta64(50_000_000, "ns"), pd.Timedelta("50ms")])
def test_a_step_that_is_a_duration_counts_in_seconds(step):
    x = np.exp(-0.05 * np.arange(100))
    assert OdeRegressor().fit(x, step).system_ == OdeRegressor().fit(x, 0.05).system_


def test_the_array_of_a_fit_may_hold_more_than_the_states():
    X, t = oscillator()
    fitted = OdeRegressor(feature_names=["x", "v"], inputs="v").fit(X, t)
    np.testing.assert_allclose(fitted.predict(X, t), X[:, 0], atol=1e-6)


def test_arguments_that_contradict_the_fit_are_refused():
    u, y = plant()
    frame = pd.DataFrame({"pump": u, "level": y})
    fitted = NarxRegressor().fit(frame, "level")
    for X, y, message in [
        (frame["pump"], frame["level"][1:], "299 rows"),
        (frame, "z", "and not 'z'"),
        (frame["level"], None, 'no column "pump"'),
    ]:
        with pytest.raises(InputError, match=message):
            fitted.score(X, y)
    with pytest.raises(SettingError, match="target: the data has other names"):
        NarxRegressor(target="pump").fit(None, frame)
    with pytest.raises(InputError, match="and not 'clock'"):
        OdeRegressor().fit(*oscillator()).predict(oscillator()[0], "clock")
