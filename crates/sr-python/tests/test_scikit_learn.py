import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from conftest import law
from sr_engine import (
    InputError,
    NarxRegressor,
    OdeRegressor,
    SrWarning,
    SymbolicClassifier,
    SymbolicRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")


@pytest.mark.parametrize("estimator", [SymbolicRegressor(), SymbolicClassifier()])
def test_check_estimator_passes_with_the_defaults(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {
        check["check_name"]: check["exception"] for check in results if check["status"] == "failed"
    }
    assert not failed
    passed = {check["check_name"] for check in results if check["status"] == "passed"}
    assert len(passed) > 40
    assert "check_sample_weight_equivalence_on_dense_data" in passed


def test_a_pipeline_keeps_the_names():
    X, y = law()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    scaler = StandardScaler(with_mean=False).set_output(transform="pandas")
    pipeline = make_pipeline(scaler, SymbolicRegressor()).fit(frame, y)
    assert pipeline[-1].terms_ == ["1", "b", "a^2"]
    assert list(pipeline[-1].feature_names_in_) == ["a", "b", "c"]
    assert pipeline.score(frame, y) > 0.9999


@pytest.mark.parametrize("jobs", [None, 2])
def test_a_grid_search_finds_the_degree(jobs):
    grid = {"degree": [1, 2], "max_terms": [2, 3]}
    search = GridSearchCV(SymbolicRegressor(), grid, cv=3, n_jobs=jobs).fit(*law())
    assert search.best_params_ == {"degree": 2, "max_terms": 3}
    assert search.best_estimator_.terms_ == ["1", "x1", "x0^2"]


@pytest.mark.parametrize("kind", [SymbolicRegressor, NarxRegressor, OdeRegressor])
def test_a_clone_shares_the_executor_and_a_pickle_drops_it(kind):
    with ThreadPoolExecutor(1) as executor:
        estimator = kind(degree=3, force=["1"], executor=executor)
        assert clone(estimator).get_params() == estimator.get_params()
        assert clone(estimator).force is not estimator.force
        restored = pickle.loads(pickle.dumps(estimator))
    assert restored.get_params() == estimator.get_params() | {"executor": None}
    assert estimator.executor is executor
    assert not hasattr(estimator, "coef_")
    with pytest.raises(NotFittedError):
        estimator.summary()


def test_a_pickle_holds_the_whole_report():
    X, y = law()
    fitted = SymbolicRegressor(top=2, bootstrap=5, explain=True, force="1").fit(X, y)
    for other in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert other.report_.to_dict() == fitted.report_.to_dict()
        assert other.summary(0.9) == fitted.summary(0.9)
        assert np.array_equal(other.predict(X), fitted.predict(X))
    assert pickle.loads(pickle.dumps(fitted.report_)).models == fitted.models_


def test_a_failed_fit_leaves_no_earlier_model():
    X, y = law()
    estimator = SymbolicRegressor().fit(X, y)
    with pytest.raises(InputError):
        estimator.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_weights_are_precisions_and_whole_sample_weights_are_repeats():
    X, y = law()
    counts = np.random.default_rng(2).integers(1, 4, len(y))
    by_column = SymbolicRegressor(weights="x3").fit(np.c_[X, counts], y)
    halved = SymbolicRegressor().fit(X, y, sample_weight=counts / 2)
    with pytest.warns(SrWarning, match="count as repeats"):
        repeated = SymbolicRegressor(max_terms=3).fit(X, y, sample_weight=counts)
    rows = [fitted.model_.rows for fitted in (by_column, halved, repeated)]
    assert rows == [200, 200, counts.sum()]
    design = np.c_[np.ones(200), X[:, 1], X[:, 0] ** 2] * np.sqrt(counts)[:, None]
    expected = np.linalg.lstsq(design, y * np.sqrt(counts))[0]
    for fitted in (by_column, halved, repeated):
        np.testing.assert_allclose(fitted.coef_, expected, rtol=1e-11)
    with pytest.raises(InputError, match="if they are precisions"):
        SymbolicRegressor().fit(X, y, sample_weight=np.full(200, 1e6))
