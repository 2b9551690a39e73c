import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from conftest import DATA, law
from sr_engine import (
    DeviceError,
    FileError,
    InputError,
    SettingError,
    SrWarning,
    SymbolicRegressor,
    from_json,
    read_table,
)

LAYOUTS = {
    "by columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "swapped bytes": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape),
    "lists": lambda X: X.tolist(),
    "objects": lambda X: X.astype(object),
    "unnamed frame": pd.DataFrame,
    "dict": lambda X: {f"x{at}": X[:, at] for at in range(3)},
    "records": lambda X: np.rec.fromarrays(X.T, names="x0,x1,x2"),
    "Polars": lambda X: pl.DataFrame(X, schema=["x0", "x1", "x2"]).lazy(),
    **{kind: lambda X, kind=kind: X.astype(kind) for kind in ("f2", "f4", "g", "i1", "i8")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_model(layout):
    X = np.round(10 * law(5000)[0])
    y = 3 + 2 * X[:, 0] ** 2 - X[:, 1] + law(5000)[1] % 0.01
    expected, data = SymbolicRegressor().fit(X, y), LAYOUTS[layout](X)
    fitted = SymbolicRegressor().fit(data, y)
    assert fitted.models_ == expected.models_
    assert np.array_equal(fitted.predict(data), expected.predict(X))


@pytest.mark.parametrize("kind", [np.asfortranarray, lambda X: pd.DataFrame(X, columns=[*"abc"])])
def test_columns_of_doubles_are_not_copied(kind):
    X, y = law(200_000)
    data, regressor = kind(X), SymbolicRegressor()
    tracemalloc.start()
    regressor.fit(data, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 4


FRAMES = {
    "text": lambda path: pd.read_csv(path),
    "objects": lambda path: FRAMES["text"](path).astype(object),
    "category": lambda path: FRAMES["text"](path).astype(
        {"ball": pd.CategoricalDtype(["wood", "unused", "steel", "rubber"])}
    ),
    "nullable": lambda path: FRAMES["text"](path).convert_dtypes(),
    "arrow": lambda path: FRAMES["text"](path).convert_dtypes(dtype_backend="pyarrow"),
    "Polars": pl.read_csv,
    "Polars category": lambda path: pl.read_csv(path).cast({"ball": pl.Categorical}),
    "table": read_table,
    "path": str,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_bring_their_names_and_categories(kind):
    path, regressor = DATA / "projectile.csv", SymbolicRegressor(force="I(ball=steel)")
    expected, data = regressor.fit(path, "height").models_, FRAMES[kind](path)
    assert regressor.fit(data, "height").models_ == expected
    assert list(regressor.feature_names_in_) == ["time", "speed", "mass", "wind", "ball"]
    assert np.array_equal(regressor.predict(data), regressor.model_.predict(path))


def test_columns_are_found_by_name_and_a_new_level_is_an_error():
    frame = pd.read_csv(DATA / "projectile.csv")
    X, y = frame.drop(columns="height"), frame["height"]
    fitted = SymbolicRegressor(force="I(ball=steel)").fit(X, y)
    assert fitted.equation_.startswith("height = ")
    assert np.array_equal(fitted.predict(X[X.columns[::-1]]), fitted.predict(X))
    with pytest.raises(InputError, match="glass"):
        fitted.predict(X.assign(ball="glass"))
    with pytest.raises(InputError, match='no column "time"'):
        fitted.predict(X.drop(columns="time"))


@pytest.mark.parametrize(
    "gapped",
    [
        [np.nan, 2, 3, 4, 5],
        [None, 2, Decimal(3), 4.0, 5],
        np.ma.array([99, 2, 3, 4, 5], mask=[1, 0, 0, 0, 0]),
        pd.Series([pd.NA, 2, 3, 4, 5], dtype="Int64"),
        pd.Series([pd.NA, 2, 3, 4, 5], dtype=object),
        pd.to_timedelta(pd.Series([None, 2, 3, 4, 5]), unit="s"),
        pl.Series([None, 2, 3, 4, 5]),
    ],
)
def test_every_kind_of_gap_drops_its_row_with_a_warning(gapped):
    with pytest.warns(SrWarning, match=r'dropped 1 row.*"x" \(first at row 1\)') as caught:
        fitted = SymbolicRegressor().fit({"x": gapped}, [7, 4, 6, 8, 10])
    assert str(fitted.model_) == "y = 2*x"
    assert caught[0].filename == __file__


def test_dates_are_left_out_and_numbered_categories_are_levels():
    X, y = law(60)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "day": pd.date_range("2020", periods=60)})
    frame["site"] = pd.Categorical([1.0, 2.0, 10.0] * 20)
    with pytest.warns(SrWarning, match='left out column "day"'):
        fitted = SymbolicRegressor().fit(frame, y + 5 * (frame["site"] == 10))
    assert fitted.terms_ == ["1", "b", "I(site=10)", "a^2"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"x": [1, 2, "3,5", 4]}, 'row 3, column "x": "3,5" stands among numbers'),
        (pd.DataFrame({"x": [1, 2, "n/a", 4]}), 'row 3, column "x": "n/a" stands among numbers'),
        (pd.DataFrame({"x": ["1", "2", "3..5", "4"]}), 'row 3, column "x": "3..5" is not a number'),
        (pl.DataFrame({"x": [None, "2", "3", "4"]}), 'row 2, column "x": "2" is a number held as'),
        ({"x": [1, 2, np.inf, 4]}, 'row 3, column "x"'),
        ({"x": [1, 2, 3, 4], "z": [1, 2]}, "has 2 rows"),
        (pd.DataFrame(np.eye(4), columns=[*"abca"]), 'two columns are named "a"'),
        ([[1], [2, 3], [4], [5]], "X: "),
        (np.ones((4, 2, 2)), r"shape \(4, 2, 2\)"),
    ],
)
def test_bad_data_is_named(X, message):
    with pytest.raises(InputError, match=message):
        SymbolicRegressor().fit(X, [1, 2, 3, 5])


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("degree", 2.5, "expected a whole number of 0 or more, not 2.5"),
        ("degree", True, "not True"),
        ("max_terms", 0, "0 is not between 1 and 128"),
        ("strategy", "best", "is not one of auto"),
        ("force", "x9", "x9"),
        ("functions", 3, "a string or a list of strings"),
        ("param", {"E": (1, 2, "ln")}, r"\(low, high\)"),
        ("bound", {"x0": 1}, "a pair"),
        ("time_limit", -1, "a number of seconds"),
        ("executor", 4, "expected an Executor"),
        ("progress", True, "expected a function"),
    ],
)
def test_a_bad_parameter_is_named(setting, value, message):
    with pytest.raises(SettingError, match=f"^{setting}: .*{message}") as caught:
        SymbolicRegressor(**{setting: value}).fit(*law())
    assert caught.value.setting == setting


def test_devices_and_files_fail_otherwise_than_data(tmp_path):
    with pytest.raises(DeviceError) as caught:
        SymbolicRegressor(device="gpu:99").fit(*law())
    assert not isinstance(caught.value, ValueError)
    with pytest.raises(FileError, match="absent.csv"):
        SymbolicRegressor().fit(tmp_path / "absent.csv", "y")


def test_rows_pair_by_position_and_a_shuffled_index_is_warned_of():
    X, y = law()
    with pytest.warns(SrWarning, match="another order"):
        SymbolicRegressor().fit(pd.DataFrame(X), pd.Series(y, index=range(200)[::-1]))


def test_numbers_as_labels_are_names():
    X, y = law()
    frame = pd.DataFrame(X, columns=[400, 500, 600])
    fitted = SymbolicRegressor().fit(frame, y)
    assert np.array_equal(fitted.predict(frame[[600, 500, 400]]), fitted.predict(X))
    with pytest.raises(SettingError, match="other names"):
        SymbolicRegressor(feature_names=["a", "b", "c"]).fit(frame, y)


def test_a_loaded_model_takes_an_array_only_with_names():
    X, y = law()
    fitted = SymbolicRegressor().fit(pd.DataFrame(X, columns=["x1", "x2", "x3"]), y)
    with pytest.raises(InputError, match="feature_names"):
        from_json(fitted.model_.to_json()).predict(X)
    model = from_json(fitted.model_.to_json(), feature_names=["x1", "x2", "x3"])
    assert np.array_equal(model.predict(X), fitted.predict(X))


def test_scores_leave_out_what_is_masked_or_missing():
    X, y = law()
    fitted, masked = SymbolicRegressor().fit(X, y), np.ma.masked_equal([-999, *y[1:]], -999)
    assert fitted.score(X, masked) == fitted.score(X[1:], y[1:])
    without = pytest.approx(vars(fitted.model_.evaluate(X[1:], y[1:])), rel=1e-14)
    assert vars(fitted.model_.evaluate(X, masked[:, None])) == without
    with pytest.raises(InputError, match="explains 'y', and not 'z'"):
        fitted.score(X, "z")


DAYS = pd.to_datetime(["2020-01-01", "2020-01-02"] * 10)


@pytest.mark.parametrize(
    ("cells", "level"),
    [
        (np.array([False, True] * 10), "1"),
        (pd.Categorical([False, True] * 10), "1"),
        (2**53 + np.arange(20) % 2, "9007199254740993"),
        *(
            (days, "2020-01-02")
            for days in (DAYS, DAYS.values, DAYS.tolist(), pl.Series(DAYS.values))
        ),
    ],
)
def test_a_level_has_one_spelling(cells, level):
    fitted = SymbolicRegressor(categorical="g").fit({"g": cells}, [0, 5] * 10)
    assert fitted.terms_ == [f"I(g={level})"]
