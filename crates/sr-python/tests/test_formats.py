import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sympy

from conftest import law
from sr_engine import InputError, SettingError, SrWarning, SymbolicRegressor, read_table


def frame(rows=300):
    X, y = law(rows)
    return pd.DataFrame(X, columns=[*"abc"]).assign(y=y)


class Foreign:
    """A frame of a library that the package has never heard of."""

    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("kind", [pa.table, pa.record_batch, lambda data: Foreign(pa.table(data))])
def test_an_arrow_frame_keeps_its_names(kind):
    data = frame().assign(lot=pd.Categorical([1, 2, None] * 100), ok=[True, False] * 150)
    with pytest.warns(SrWarning, match="100|duplicate"):
        expected, fitted = (SymbolicRegressor().fit(X, "y") for X in (data, kind(data)))
    assert fitted.models_ == expected.models_
    data = data.dropna()
    swapped = kind(data[["c", "ok", "b", "lot", "a"]])
    assert np.array_equal(fitted.predict(swapped), expected.predict(data))


@pytest.mark.parametrize("cells", [[[1, 2]] * 300, [1j] * 300, [{}] * 300, [1, "a", 2] * 100])
def test_a_column_of_an_odd_type_fails_only_if_it_is_used(cells):
    data = frame().assign(odd=cells)
    fitted = SymbolicRegressor(ignore="odd").fit(data, "y")
    assert np.array_equal(fitted.predict(data), fitted.predict(frame()))
    with pytest.raises(InputError, match='column "odd"'):
        SymbolicRegressor(features=["a", "odd"]).fit(data, "y")


WRITERS = {
    **{
        codec: lambda data, path, codec=codec: data.to_parquet(path, compression=codec)
        for codec in ("snappy", "gzip", "zstd", "lz4", None)
    },
    "Polars": lambda data, path: pl.from_pandas(data).write_parquet(path, row_group_size=70),
    "records": lambda data, path: np.save(path, data.to_records(index=False)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_typed_file_gives_the_model_of_its_frame(writer, tmp_path):
    WRITERS[writer](frame(), path := tmp_path / "table.npy")
    expected = SymbolicRegressor().fit(frame(), "y")
    assert SymbolicRegressor().fit(path, "y").models_ == expected.models_
    if writer != "records":
        streamed = SymbolicRegressor(stream="always").fit(path, "y")
        assert np.allclose(streamed.coef_, expected.coef_, rtol=1e-10)


def test_every_type_of_parquet_is_read_or_named(tmp_path):
    numbers = {
        "single": pa.array([-1.5, None], pa.float32()),
        "decimal": pa.array([Decimal("-1.5"), None], pa.decimal128(20, 3)),
        "unsigned": pa.array([2**64 - 2048, None], pa.uint64()),
        "small": pa.array([-7, None], pa.int8()),
        "flag": pa.array([True, None]),
    }
    others = {"list": [[1], [2]], "day": [datetime.date(2024, 3, 1)] * 2}
    pq.write_table(pa.table(numbers | others), path := tmp_path / "types.parquet")
    table = read_table(path)
    assert table.names == [*numbers, "day"]
    for name, cells in numbers.items():
        assert np.array_equal(table[name], [float(cells[0].as_py()), np.nan], equal_nan=True)
    with pytest.raises(InputError, match="2024-03-01"):
        table["day"]


def test_the_options_of_the_reader_reach_it(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("Ток,y\n-999,1\n2\n3,?\n4,5\n".encode("koi8-r"))
    table = read_table(path, encoding="koi8-r", na=[-999, "?"], pad_rows=True)
    assert np.isnan([table["Ток"], table["y"]]).tolist() == [[1, 0, 0, 0], [0, 1, 1, 0]]


def test_dask_pairs_x_and_y_from_parquet(tmp_path):
    data = frame(800).assign(**{f"idle{at}": 1.0 for at in range(5)})
    dd.from_pandas(data, npartitions=8).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    fitted = SymbolicRegressor(features=[*"abc"]).fit(lazy.drop(columns="y"), lazy["y"])
    assert np.allclose(fitted.coef_, SymbolicRegressor().fit(frame(800), "y").coef_, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "term"), [("sign", "cbrt(a)"), ("log", "log(a)"), ("abs", "abs(a-3)")]
)
def test_a_column_may_have_the_name_of_a_function_in_sympy(name, term):
    data = frame().rename(columns={"b": name}).eval("a = a + 3")
    model = SymbolicRegressor(term=term, strategy="full").fit(data, "y").model_
    exec(model.export("sympy"), script := {})  # noqa: S102
    function = sympy.lambdify(script["symbols"], script["expression"])
    assert np.allclose(function(*data[model.columns].to_numpy().T), model.predict(data))


def test_an_export_takes_digits_and_a_name():
    x = np.arange(1.0, 21.0)
    fitted = SymbolicRegressor(max_terms=1).fit({"x": x}, 1.23456 * x + 1e-3 * np.sin(9 * x))
    assert "\nslope <- function(x)" in fitted.export("r", name="slope")
    with pytest.warns(SrWarning, match="with 2 digits") as caught:
        assert fitted.export(digits=2) == "y = 1.2*x\n"
    assert caught[0].message.code == "rounded"
    with pytest.raises(SettingError, match="digits"):
        fitted.export(digits=-1)
