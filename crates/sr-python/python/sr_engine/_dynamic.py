"""What the estimators of dynamic systems share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import RegressorMixin

from ._columns import Array
from ._estimator import Estimator, Names
from ._model import Model
from ._report import Report
from ._system import System
from ._tables import Columns

T = TypeVar("T")


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicEstimator(RegressorMixin, Estimator):
    """Where the command line prints a report for each output, an attribute is a dict of them."""

    inputs: Names | None = None
    run: str | None = None
    equation_rules: Mapping[str, Mapping[str, Any]] | None = None

    @property
    def system_(self) -> System:
        """The best model of every equation, together."""
        return self._fitted.system

    @property
    def report_(self) -> Report | dict[str, Report]:
        """All that the fit found."""
        return self._each(lambda report: report)

    @property
    def models_(self) -> list[Model] | dict[str, list[Model]]:
        """Every model kept, by size and then by rank."""
        return self._each(lambda report: report.models)

    @property
    def terms_(self) -> list[str] | dict[str, list[str]]:
        """The best model's terms."""
        return self._each(lambda report: list(report.best.terms))

    @property
    def coef_(self) -> Array | dict[str, Array]:
        """One coefficient for each of `terms_`."""
        return self._each(lambda report: report.best.coefficients)

    def system_of_sizes(self, sizes: Sequence[int]) -> System:
        """The system of the best models with these numbers of terms, one for each output."""
        return System(self._fitted.native.system([*sizes]), self._fitted.names)

    def to_sympy(self) -> dict[str, Any]:
        """Each output's right side. It needs SymPy."""
        return self.system_.to_sympy()

    def _each(self, part: Callable[[Report], T]) -> T | dict[str, T]:
        return {name: part(report) for name, report in self._fitted.reports.items()}

    def _r2(self, columns: Columns) -> float:
        """One step ahead, as a mean over the outputs."""
        scores = [score or (np.nan, np.nan) for _, _, score in self.system_._run(columns, 1)]
        return float(np.mean([1 - rrse**2 for _, rrse in scores]))
