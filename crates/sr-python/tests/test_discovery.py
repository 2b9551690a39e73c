import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy

from sr_engine import OdeRegressor, SettingError, SrWarning, SymbolicRegressor

X = np.linspace(0.05, 12, 60)[:, None]
Y = 7.3 * X[:, 0] / (1.9 + X[:, 0])
NOISY = Y * (1 + 0.01 * np.random.default_rng(0).normal(size=len(Y)))


def test_a_discovered_law_predicts_exports_and_pickles():
    regressor = SymbolicRegressor(discover=True).fit(X, Y)
    assert str(regressor.model_) == "y = 7.3*x0/(x0+1.9)"
    assert not regressor.model_.optimal
    copy = pickle.loads(pickle.dumps(regressor))
    assert copy.models_ == regressor.models_
    with pytest.warns(SrWarning, match="extrapolating"):
        assert copy.predict([[20.0]]) == pytest.approx(7.3 * 20 / 21.9)
    expression = regressor.to_sympy()
    assert sympy.lambdify(list(expression.free_symbols), expression)(1.9) == pytest.approx(3.65)


def test_errors_and_pick_reach_the_engine():
    brief = {"discover": True, "effort": 0.03}
    chosen = SymbolicRegressor(**brief).fit(X, NOISY)
    assert chosen.model_.errors == "relative"
    assert SymbolicRegressor(**brief, errors="absolute").fit(X, NOISY).model_.errors == "absolute"
    with pytest.warns(SrWarning, match="follow a pattern|better than its mean"):
        assert SymbolicRegressor(**brief, pick=1).fit(X, NOISY).model_ == chosen.models_[0]
    with pytest.raises(SettingError) as refusal:
        SymbolicRegressor(effort=2).fit(X, Y)
    assert refusal.value.setting == "effort"


def test_islands_go_to_an_executor_and_progress_shows_the_best_law():
    seen = []
    with ThreadPoolExecutor(1) as pool:
        tasks, submit = [], pool.submit
        pool.submit = lambda *arguments: tasks.append(submit(*arguments)) or tasks[-1]
        # With more terms, a slow machine would also send the exact searches that start it.
        regressor = SymbolicRegressor(
            discover=True, effort=1.05, max_terms=2, executor=pool, progress=seen.append
        ).fit(X, NOISY)
    assert len(tasks) == 1
    assert regressor.terms_ == ["x0/(x0+a)"]
    assert any("x0" in (progress.best or "") for progress in seen)


def test_a_differential_equation_is_discovered():
    t = np.linspace(0, 6, 300)
    gompertz = 5 * np.exp(-3 * np.exp(-0.7 * t))
    regressor = OdeRegressor(discover=True, effort=0.1).fit(gompertz, t)
    assert "log(" in regressor.terms_["x"][0]
    with pytest.warns(SrWarning, match="extrapolating"):
        assert regressor.derivatives([[8.0]]) == pytest.approx(0.7 * 8 * np.log(5 / 8), rel=1e-6)
