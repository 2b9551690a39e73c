"""Warnings carry their codes, in reports, when raised and in pickles."""

import dataclasses
import json
import pickle

import numpy as np
import pytest

from conftest import DATA, law
from sr_engine import (
    Diagnostic,
    DivergenceWarning,
    NarxRegressor,
    OdeRegressor,
    Report,
    SrWarning,
    SymbolicRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")


def raised(caught):
    return [Diagnostic(entry.message.code, str(entry.message)) for entry in caught]


def with_a_gap():
    X, y = law()
    y[0] = np.nan
    return SymbolicRegressor().fit(X, y)


def test_a_fit_raises_the_diagnostics_of_its_report_on_behalf_of_its_caller():
    with pytest.warns(SrWarning) as caught:
        report = with_a_gap().report_
    assert raised(caught) == report.diagnostics
    assert {entry.filename for entry in caught} == {__file__}
    assert "dropped-rows" in [diagnostic.code for diagnostic in report.diagnostics]
    assert [diagnostic.message for diagnostic in report.diagnostics] == report.warnings
    assert [*map(dataclasses.asdict, report.diagnostics)] == report.to_dict()["diagnostics"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.diagnostics[0].code = "overfit"


def test_what_holds_for_every_equation_is_raised_once():
    with pytest.warns(SrWarning) as caught:
        fitted = OdeRegressor(max_terms=2).fit(DATA / "predators.csv")
    [limit] = [diagnostic for diagnostic in raised(caught) if diagnostic.code == "size-limit"]
    assert all(limit in report.diagnostics for report in fitted.report_.values())


def test_the_warning_of_a_prediction_has_its_code():
    fitted = SymbolicRegressor().fit(*law())
    with pytest.warns(SrWarning) as caught:
        fitted.predict(np.full((1, 3), 50.0))
    assert {diagnostic.code for diagnostic in raised(caught)} == {"extrapolation"}


@pytest.mark.parametrize(("rows", "divergences"), [(100, 0), (2000, 1)])
def test_only_a_run_that_stops_being_finite_gives_a_divergence_warning(rows, divergences):
    fitted = NarxRegressor(ylag=1, degree=1).fit(None, 2.0 ** np.arange(8))
    with pytest.warns(SrWarning) as caught:
        fitted.simulate(None, np.ones(rows))
    assert "diverged" in [diagnostic.code for diagnostic in raised(caught)]
    codes = [entry.message.code for entry in caught if entry.category is DivergenceWarning]
    assert codes == ["diverged"] * divergences


def test_a_warning_about_an_argument_has_no_code():
    X, y = law()
    with pytest.warns(SrWarning, match="count as repeats") as caught:
        SymbolicRegressor().fit(X, y, sample_weight=2)
    assert caught[0].message.code is None


def test_pickles_keep_the_codes():
    with pytest.warns(SrWarning) as caught:
        fitted = with_a_gap()
    restored, report, warning = pickle.loads(
        pickle.dumps((fitted, fitted.report_, caught[0].message))
    )
    assert restored.report_.diagnostics == report.diagnostics == raised(caught)
    assert type(warning) is SrWarning
    assert Diagnostic(warning.code, str(warning)) == report.diagnostics[0]
    assert pickle.loads(pickle.dumps(report.diagnostics)) == report.diagnostics


def test_the_warnings_of_a_pickle_without_codes_are_unclassified():
    report = with_a_gap().report_
    state = report.__getstate__()
    stored = json.loads(state["report"])
    del stored["equations"][0]["codes"]
    restored = Report.__new__(Report)
    restored.__setstate__(state | {"report": json.dumps(stored)})
    assert report.warnings
    assert restored.diagnostics == [Diagnostic("unclassified", text) for text in report.warnings]
