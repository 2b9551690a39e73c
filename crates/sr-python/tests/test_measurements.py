import pickle

import numpy as np
import pandas as pd
import pytest

from conftest import DATA, sr_json
from sr_engine import (
    InputError,
    SettingError,
    SrWarning,
    SymbolicClassifier,
    SymbolicRegressor,
    plots,
)

pytestmark = pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")

GROWTH = "A/(1+exp((m-hour)/s))"


@pytest.mark.parametrize(
    ("table", "target", "parameters", "options"),
    [
        (
            "kinetics",
            "k",
            {"formula": "A*exp(-E/T)", "sigma": "k_err", "unit": {"T": "K", "k": "1/s"}},
            "--formula A*exp(-E/T) --sigma k_err --unit T=K --unit k=1/s",
        ),
        (
            "growth",
            "area",
            {"formula": GROWTH, "per": "dish", "shared": "s", "where": "hour>2", "sigma": 0.05},
            f"--formula {GROWTH} --per dish --shared s --where hour>2 --sigma 0.05",
        ),
        (
            "gauge",
            "sqrt(signal)",
            {"loss": "huber", "increasing": "load", "response": (0, None)},
            "--loss huber --increasing load --response 0..",
        ),
        (
            "convection",
            "h",
            {"unit": "file", "dimensionless": True, "max_terms": 2},
            "--unit file --dimensionless --max-terms 2",
        ),
    ],
)
def test_a_fit_is_that_of_the_command_and_survives_a_pickle(table, target, parameters, options):
    path = DATA / f"{table}.csv"
    fitted = SymbolicRegressor(**parameters).fit(path, target)
    expected = sr_json("fit", path, "--target", target, *options.split())
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.report_.to_dict()["best"] == expected["best"]
    assert copy.model_.units == expected["best"].get("units", {})
    assert np.array_equal(copy.predict(path), fitted.predict(path))


def test_an_expression_of_y_is_fitted_and_y_is_predicted():
    table = pd.read_csv(DATA / "metabolism.csv")
    fitted = SymbolicRegressor(target="log(power)", formula="a+b*log(mass)")
    with pytest.warns(SrWarning, match="only names the values"):
        fitted.fit(table[["mass"]], np.log(table["power"]))
    fitted.fit(table[["mass", "power"]])
    slope, intercept = np.polyfit(np.log(table["mass"]), np.log(table["power"]), 1)
    assert fitted.predict({"mass": [70.0]}) == pytest.approx(np.exp(intercept) * 70**slope)
    assert fitted.score(table[["mass"]], table["power"]) > 0.9


def test_groups_have_a_curve_each():
    table = pd.read_csv(DATA / "growth.csv")
    fitted = SymbolicRegressor(formula=GROWTH, per="dish", effort=0.1).fit(table, "area")
    assert (fitted.model_.per, fitted.model_.freedom) == ("dish", 36)
    assert "m[C]" in fitted.model_.parameters
    legend = plots.curve(fitted.model_, table, "area").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == list("ABCD")


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [9, 10], ["10", "9"], ["Yes", "no"], [-1.0, 1.0]]
)
def test_a_classifier_gives_the_chance_of_each_of_its_classes(labels):
    table = pd.read_csv(DATA / "response.csv")
    X, y = table[["dose", "age"]], np.array(labels)[(table["responded"] == "yes").astype(int)]
    fitted = SymbolicClassifier(formula="a+b*age+c*log(dose)").fit(X, y)
    assert list(fitted.classes_) == labels
    log_odds = -4.8459913411 + 0.4401453357 * X["age"] + 2.328606714 * np.log(X["dose"])
    np.testing.assert_allclose(fitted.decision_function(X), log_odds, atol=1e-6)
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], 1 / (1 + np.exp(-log_odds)), 1e-6)
    assert np.array_equal(fitted.predict(X), np.array(labels)[(log_odds > 0).astype(int)])


def test_a_classifier_reads_a_file_and_refuses_what_it_cannot_do():
    path = DATA / "response.csv"
    fitted = SymbolicClassifier(max_terms=2, functions="log").fit(path, "responded")
    assert list(fitted.classes_) == ["no", "yes"]
    assert fitted.score(path) > 0.8
    with pytest.raises(InputError, match="Only binary"):
        SymbolicClassifier().fit([[1], [2], [3]], [0, 1, 2])
    with pytest.raises(SettingError, match="loss"):
        SymbolicClassifier(loss="huber").fit(path, "responded")
