"""What a fit found."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from html import escape
from math import inf, isnan
from typing import Any

from . import _native
from ._model import Model, Score
from ._system import System

_MOST_PARAMETERS = 100


@dataclass(frozen=True)
class Diagnostic:
    """A warning, with a stable code. Its message is for people, and may be reworded."""

    code: str
    message: str


@dataclass(frozen=True)
class Stability:
    """How often the search, repeated on bootstrap samples, chose each term."""

    samples: int
    #: The most frequent comes first.
    frequencies: dict[str, float]
    #: The share of the samples that chose just the terms of the best model.
    agreement: float


class Report:
    """The models that a fit found for one output, and how it found them."""

    def __init__(self, native: _native.Report, place: int, names: Sequence[str] | None) -> None:
        self._inner, self._place, self._names = native, place, names

    def __getstate__(self) -> dict[str, Any]:
        return {"report": self._inner.to_json(), "place": self._place, "names": self._names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Report.__init__(self, _native.Report(state["report"]), state["place"], state["names"])

    @cached_property
    def _ranked(self) -> tuple[list[Model], int]:
        models, best = self._inner.models(self._place)
        return [Model(model, self._names) for model in models], best

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self.to_dict()

    @property
    def models(self) -> list[Model]:
        """Every model kept, by size and then by rank."""
        return list(self._ranked[0])

    @property
    def best(self) -> Model:
        """The model that was chosen."""
        return self._ranked[0][self._ranked[1]]

    @property
    def pareto_front(self) -> list[Model]:
        """The models that fit better than every one that is no more complex."""
        return [self._ranked[0][place] for place in self._facts["pareto"]]

    @property
    def gaps(self) -> list[float | None]:
        """For each of `models`, the share by which its objective may exceed the best of its size, if that is known."""
        return [model["gap"] for model in self._facts["models"]]

    @property
    def conclusive(self) -> bool:
        """Whether it is proved that no admissible subset of any size in range could be chosen."""
        return bool(self._facts["conclusive"])

    @property
    def interrupted(self) -> bool:
        """Whether the time limit or Ctrl-C cut the search short."""
        return bool(self._facts["interrupted"])

    @property
    def device(self) -> str:
        """What did most of the search."""
        return str(self._facts["device"])

    @property
    def warnings(self) -> list[str]:
        """What was left out, assumed or cut short."""
        return [message for _, message in self._inner.diagnostics(self._place)]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The same, each with its code."""
        return [Diagnostic(code, message) for code, message in self._inner.diagnostics(self._place)]

    @property
    def stability(self) -> Stability | None:
        """What the bootstrap found, if there was one."""
        if (found := self._facts.get("stability")) is None:
            return None
        frequencies = dict(zip(found["terms"], found["frequencies"], strict=True))
        return Stability(found["samples"], frequencies, found["agreement"])

    @property
    def free_run(self) -> Score | None:
        """Of a dynamic system: the error of its free run on the fitted table, which is infinite if
        it diverged. That of a chaotic system is of short runs."""
        if (found := self._facts.get("free_run")) is None:
            return None
        return Score(*(inf if found[name] is None else found[name] for name in ("rmse", "rrse")))

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """What the command line prints with `--json`, with intervals at `level`."""
        return dict(json.loads(self._inner.describe(self._place, level)))

    def __str__(self) -> str:
        return self._inner.text(self._place, None)

    def __repr__(self) -> str:
        return f"<Report of {len(self.models)} models, the best {self.best}>"

    def _repr_html_(self) -> str:
        best, digits = self.best, self.best._inner.digits()
        estimates = zip(best.terms, best.coefficients, best.std_errors, strict=True)
        terms = [] if best._inner.is_formula() else [row for row in estimates if not isnan(row[1])]
        parameters = [(name, *astuple(estimate)) for name, estimate in best.parameters.items()]
        rows = "".join(
            f"<tr><td>{_code(name)}</td><td>{value:.{digits}g}</td><td>{error:.3g}</td></tr>"
            for name, value, error in [*terms, *parameters[:_MOST_PARAMETERS]]
        )
        verdict = "proved the best of its size in this library" if best.optimal else "not proved"
        warnings = "".join(f"<li>{_code(warning)}</li>" for warning in self.warnings)
        return (
            f"<p><b>{_code(str(best))}</b></p>"
            "<table><thead><tr><th>term</th><th>estimate</th><th>std error</th></tr></thead>"
            f"<tbody>{rows}</tbody></table><p>R² {best.r2:.6f} on {best.rows:,} rows, {verdict}.</p>"
            f"<ul>{warnings}</ul>"
            f"<details><summary>All models</summary><pre>{escape(str(self))}</pre></details>"
        )


def _code(text: str) -> str:
    """A notebook typesets what stands between dollar signs, except in code."""
    return f"<code>{escape(text)}</code>"


class Found:
    """All that a fit leaves in an estimator. Python objects are made when first asked for."""

    def __init__(self, native: _native.Report, names: Sequence[str] | None) -> None:
        #: `names` are those that the columns of an array get.
        self.native, self.names = native, names

    def __getstate__(self) -> dict[str, Any]:
        return {"report": self.native.to_json(), "names": self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.native, self.names = _native.Report(state["report"]), state["names"]

    @cached_property
    def reports(self) -> dict[str, Report]:
        outputs = enumerate(self.native.outputs())
        return {name: Report(self.native, place, self.names) for place, name in outputs}

    @cached_property
    def system(self) -> System:
        return System(self.native.system(None), self.names)
