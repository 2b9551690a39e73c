"""Python gives what the command line gives."""

import re

import numpy as np
import pandas as pd
import pytest
import sympy

import sr_engine
from conftest import DATA, law, sr, sr_json
from sr_engine import NarxRegressor, OdeRegressor, Score, SymbolicRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")

KINDS = {"fit": SymbolicRegressor, "narx": NarxRegressor, "ode": OdeRegressor}
#: These are methods, or arguments of methods.
ELSEWHERE = {"help", "json", "output", "report", "test", "interval", "validate", "residual_lags"}


@pytest.mark.parametrize("command", KINDS)
def test_every_option_is_a_parameter(command):
    flags = re.findall(r"^\s+(?:-\w, )?--([a-z-]+)", sr(command, "-h"), flags=re.MULTILINE)
    missing = {flag.replace("-", "_") for flag in flags} - set(KINDS[command]().get_params())
    of_read_table = {"delimiter", "decimal", "header", "sheet", "encoding", "na", "pad_rows"}
    assert len(flags) > 50
    assert missing - ELSEWHERE - of_read_table <= ({"features"} if command == "narx" else set())


FIT, NARX, ODE = (
    "fit projectile --target height",
    "narx tank --target level",
    "ode predators --time t",
)
CASES = [
    (FIT, {}, ""),
    (
        FIT,
        {"degree": 3, "interactions": 1, "features": ["time", "speed"], "ratios": True, "top": 2},
        "--degree 3 --interactions 1 --features time,speed --ratios --top 2",
    ),
    (
        FIT,
        {"functions": "sqrt", "term": ["time*speed"], "degree": 1, "ignore": "ball", "ridge": 0.1},
        "--functions sqrt --term time*speed --degree 1 --ignore ball --ridge 0.1",
    ),
    (
        FIT,
        {
            "strategy": "aols",
            "aols_picks": 2,
            "aols_threshold": 1.0,
            "min_terms": 2,
            "max_terms": 4,
        },
        "--strategy aols --aols-picks 2 --aols-threshold 1 --min-terms 2 --max-terms 4",
    ),
    (
        FIT,
        {"weights": "mass", "intercept": "never", "criterion": "aic", "stream": "always"},
        "--weights mass --intercept never --criterion aic --stream always",
    ),
    (
        FIT,
        {"force": "wind", "forbid": "1", "positive": "speed", "negative": ["mass"]},
        "--force wind --forbid 1 --positive speed --negative mass",
    ),
    (
        FIT,
        {"bound": {"time*speed": (None, 0.9)}, "fix": {"time^2": -4.905}, "max_complexity": 6},
        "--bound time*speed=..0.9 --fix time^2=-4.905 --max-complexity 6",
    ),
    (
        FIT,
        {"together": ["1", "wind"], "at_most": {("mass", "wind"): 1}, "hierarchy": True},
        "--together 1,wind --at-most mass,wind=1 --hierarchy",
    ),
    (
        FIT,
        {"criterion": "cv", "folds": 3, "split_by": "ball", "max_terms": 4},
        "--criterion cv --folds 3 --split-by ball --max-terms 4",
    ),
    (
        FIT,
        {"bootstrap": 9, "seed": 4, "split": "contiguous", "calibration": 0.2, "max_terms": 4},
        "--bootstrap 9 --seed 4 --split contiguous --calibration 0.2 --max-terms 4",
    ),
    (
        FIT,
        {"term": "time^p", "param": {"p": (0.5, 4, "log")}, "degree": 1, "max_terms": 3},
        "--term time^p --param p=0.5..4:log --degree 1 --max-terms 3",
    ),
    (
        FIT,
        {"expand": 1, "screen": "mrmr", "max_terms": 3},
        "--expand 1 --screen mrmr --max-terms 3",
    ),
    (NARX, {"ylag": 1, "xlag": range(4), "inputs": "pump"}, "--ylag 1 --xlag 0..3 --inputs pump"),
    (NARX, {"ylag": 0, "lag": {"pump": [2, 5]}}, "--ylag 0 --lag pump=2,5"),
    (
        NARX,
        {"els": True, "elag": 1, "els_degree": 1, "els_iterations": 3, "strategy": "frols"},
        "--els --elag 1 --els-degree 1 --els-iterations 3 --strategy frols",
    ),
    (
        ODE,
        {"derivative": "local", "equation_rules": {"prey": {"force": "1"}}},
        "--derivative local --force prey:1",
    ),
    (ODE, {"inputs": "predators", "hold": "predators"}, "--inputs predators --hold predators"),
]


@pytest.mark.parametrize(("call", "parameters", "flags"), CASES)
def test_parameters_mean_what_the_options_mean(call, parameters, flags, tmp_path):
    command, table, flag, column = call.split()
    path, saved = DATA / f"{table}.csv", tmp_path / "model.json"
    printed = sr_json(command, path, flag, column, *flags.split(), "--output", saved)
    fitted = KINDS[command](**parameters).fit(path, column)
    reports = fitted.report_ if command == "ode" else {column: fitted.report_}
    for output, report in reports.items():
        expected, found = printed.get("equations", {}).get(output, printed), report.to_dict()
        for field in ("models", "best", "candidates", "diagnostics", "rules", "stability"):
            assert found.get(field) == expected.get(field)
    fitted.save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_bytes() == saved.read_bytes()
    for language in ("text", "latex", "c"):
        assert sr_engine.load(saved).export(language) == sr("export", saved, "--format", language)


def test_a_model_predicts_and_scores_as_the_command_does(tmp_path):
    path, saved = DATA / "projectile.csv", tmp_path / "model.json"
    fitted = SymbolicRegressor(max_terms=4).fit(path, "height")
    assert sr("fit", path, "--target", "height", "--max-terms", 4).startswith(
        fitted.summary().split("200 rows")[0]
    )
    fitted.save(saved)
    model = sr_engine.load(saved)
    for flags, interval in [
        (["--band", "confidence"], model.predict_interval(path, 0.9, band="confidence")),
        (
            ["--calibrate", path],
            model.calibrated(path).predict_interval(path, 0.9, band="conformal"),
        ),
        ([], fitted.predict_interval(path, 0.9)),
    ]:
        expected = sr_json("predict", saved, path, "--interval", 0.9, *flags)["outputs"]["height"]
        assert [end.tolist() for end in interval] == [expected["lower"], expected["upper"]]
    assert model.predict(path).tolist() == expected["predictions"]
    assert model.evaluate(path) == Score(expected["rmse"], expected["rrse"])
    assert np.c_[model.intervals()].tolist() == fitted.report_.to_dict()["best"]["intervals"]
    assert fitted.score(path) == pytest.approx(model.r2)


@pytest.mark.parametrize("call", [FIT, NARX, ODE])
def test_the_page_is_the_commands(call, tmp_path):
    command, table, flag, column = call.split()
    path = DATA / f"{table}.csv"
    sr(command, path, flag, column, "--test", path, "--report", tmp_path / "a.html")
    KINDS[command]().fit(path, column).save_report(tmp_path / "b.html", path, test=path)
    assert (tmp_path / "a.html").read_text() == (tmp_path / "b.html").read_text()


def test_a_gpu_gives_the_same_models(gpu):
    X, y = law()
    on_gpu = SymbolicRegressor(device="gpu", precision="f32", max_terms=4).fit(X, y)
    assert on_gpu.report_.device == "gpu:" + sr_engine.devices()[0]["name"]
    assert on_gpu.models_ == SymbolicRegressor(device="cpu", max_terms=4).fit(X, y).models_
    assert sr_engine.devices() == sr_json("devices")["adapters"]


def test_tuning_writes_to_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SR_CACHE_DIR", str(tmp_path))
    assert sr_engine.tune(device="cpu")["format"] == 1
    assert len(list(tmp_path.glob("costs-*.json"))) == 1


def test_names_stay_text_in_sympy_and_in_a_notebook():
    X, y = law()
    names = ['")\nraise SystemExit #', "<script>$x$", "c"]
    fitted = SymbolicRegressor().fit(pd.DataFrame(X, columns=names), y)
    symbols = [sympy.Symbol(name, real=True) for name in names[:2]]
    value = fitted.to_sympy().subs(dict(zip(symbols, X[0], strict=False)))
    assert float(value) == pytest.approx(fitted.predict(X)[0], rel=1e-14)
    shown = fitted._repr_mimebundle_()
    assert "&lt;script&gt;" in shown["text/html"]
    assert "<script" not in shown["text/html"]
    assert shown["text/plain"] == "SymbolicRegressor()"
    assert len(re.findall(r"(?<!\\)\$", fitted.model_._repr_latex_())) == 2
    assert "SymbolicRegressor" in SymbolicRegressor()._repr_mimebundle_()["text/html"]
