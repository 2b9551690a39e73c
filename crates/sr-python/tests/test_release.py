"""What was released keeps working: the calls in the listing, and the pickles."""

import dataclasses
import inspect
import pickle

import pytest

import sr_engine
from conftest import DATA, ROOT
from sr_engine import plots

PICKLES = ROOT / "tests" / "models" / "pickles"


def signature(name, function):
    """The positional arguments on one line, and each keyword on its own, so that more can follow."""
    annotated = inspect.signature(function).parameters.values()
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in annotated]
    keywords = [parameter for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    positional = [str(parameter) for parameter in parameters if parameter not in keywords]
    yield f"{name}({', '.join(positional)})"
    yield from (f"{name}(*, {keyword})" for keyword in keywords)


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sr_engine")]
    for base in kind.__mro__[1:-1]:
        is_promised = base.__name__ in sr_engine.__all__ or base.__module__ == "builtins"
        if is_promised or base.__name__ == "BaseEstimator":
            yield f"{name} is {base.__name__}"
    if hasattr(kind, "fit"):
        yield from signature(name, kind)
        parameters = {field.name for field in dataclasses.fields(kind)}
    else:
        parameters = set()
    found = {member for base in ours for member in [*vars(base), *inspect.get_annotations(base)]}
    for member in found - parameters:
        value = inspect.getattr_static(kind, member, None)
        if member.startswith(("_", "set_")):
            continue
        if inspect.isfunction(value):
            yield from signature(f"{name}.{member}", value)
        else:
            yield f"{name}.{member}"


def api():
    for module, prefix in [(sr_engine, ""), (plots, "plots.")]:
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value):
                yield from signature(prefix + name, value)
            else:
                yield prefix + name
            if inspect.isclass(value):
                yield from members(name, value)


def test_the_api_is_the_listed_one():
    listed, found = set((ROOT / "tests/api/python.txt").read_text().splitlines()), set(api())
    assert not listed - found, "these were released, and must keep working"
    assert not found - listed, "add these to the listing, or make them private"


@pytest.mark.parametrize(
    ("name", "table", "terms", "sixth"),
    [
        ("regression", "projectile", ["1", "time^2", "time*speed"], 6.28886747),
        ("narx", "tank_check", ["level[t-1]", "pump[t-2]", "level[t-1]^2"], 1.165667269),
        (
            "ode",
            "predators",
            {"prey": ["prey", "prey*predators"], "predators": ["predators", "prey*predators"]},
            [6.520903284, 5.892158598],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")
def test_a_pickle_of_format_1_opens_whole(name, table, terms, sixth):
    fitted = pickle.loads((PICKLES / f"{name}.pickle").read_bytes())
    assert (fitted.max_terms, fitted.bootstrap, fitted.terms_) == (4, 10, terms)
    assert fitted.predict(DATA / f"{table}.csv")[5] == pytest.approx(sixth, rel=1e-8)
    report = fitted.report_["prey"] if name == "ode" else fitted.report_
    assert (report.stability.samples, report.best.rows) == (10, report.to_dict()["rows"])
    assert report.best in report.models
    assert report.diagnostics == [
        sr_engine.Diagnostic("unclassified", message) for message in report.warnings
    ]


def test_pickles_that_hold_models_of_format_3_open_whole():
    groups, plant = (
        pickle.loads((PICKLES / f"{name}.pickle").read_bytes()) for name in ("groups", "plant")
    )
    assert (groups.per, groups.model_.per, groups.model_.freedom) == ("dish", "dish", 36)
    assert groups.predict(DATA / "growth.csv")[5] == pytest.approx(3.374732568, rel=1e-8)
    assert (plant.auto, plant.system_.step) == (True, 2)
    assert plant.report_.free_run.rmse == pytest.approx(0.2845415147, rel=1e-8)
    assert plant.system_.evaluate(DATA / "oven.csv")["heat"].rmse == pytest.approx(
        0.2845415147, rel=1e-8
    )
