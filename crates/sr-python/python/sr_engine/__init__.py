"""Sparse symbolic regression: finds the few terms that explain a table, with a proof.

>>> from sr_engine import SymbolicRegressor
>>> SymbolicRegressor().fit([[1], [2], [3], [4], [5]], [3, 9, 19, 33, 51]).terms_
['1', 'x0^2']
"""

from ._analysis import Analysis, OperatingPoint, StateSpace
from ._classifier import SymbolicClassifier
from ._devices import devices, silence_mesa, tune
from ._errors import (
    DeviceError,
    DivergenceWarning,
    FileError,
    InputError,
    SettingError,
    SrError,
    SrWarning,
    StoppedError,
)
from ._estimator import Progress
from ._files import from_json, load
from ._model import Interval, Model, Parameter, Score
from ._narx import NarxRegressor
from ._native import __version__
from ._ode import OdeRegressor
from ._regressor import SymbolicRegressor
from ._report import Diagnostic, Report, Stability
from ._system import ResidualTest, System
from ._tables import Table, read_table

__all__ = [
    "Analysis",
    "DeviceError",
    "Diagnostic",
    "DivergenceWarning",
    "FileError",
    "InputError",
    "Interval",
    "Model",
    "NarxRegressor",
    "OdeRegressor",
    "OperatingPoint",
    "Parameter",
    "Progress",
    "Report",
    "ResidualTest",
    "Score",
    "SettingError",
    "SrError",
    "SrWarning",
    "Stability",
    "StateSpace",
    "StoppedError",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "System",
    "Table",
    "__version__",
    "devices",
    "from_json",
    "load",
    "read_table",
    "tune",
]

silence_mesa()
del silence_mesa

# Pickles and tracebacks then name the public place, and private modules are free to move.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
