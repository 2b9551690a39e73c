"""What a model and a system have in common: their file and their exports."""

from typing import Any

from . import _native
from ._errors import warn
from ._tables import Path


class Exportable:
    _inner: _native.Model | _native.System

    def export(
        self,
        format: str = "text",
        *,
        digits: int | None = None,
        name: str | None = None,
        stateful: bool = False,
    ) -> str:
        """The equations in `text`, `latex`, `paper`, `sympy`, `excel`, or as a function in
        `python`, `rust`, `c`, `matlab`, `r` or `julia`, which may get a `name`.

        Constants keep every digit, or so many `digits`; `paper` rounds them to their uncertainty.
        A `stateful` system in `c` has a struct of its state, with init and step functions.
        """
        text, warnings = self._inner.export((format, digits, name, bool(stateful)))
        warn(warnings)
        return text

    def to_latex(self) -> str:
        """The equations for LaTeX's math mode, with `amsmath`."""
        return self.export("latex").strip()

    def save(self, path: Path) -> None:
        """Writes the command line's model file. If that fails, an existing file stays whole."""
        self._inner.save(path)

    def to_json(self) -> str:
        """The text of that file."""
        return self._inner.to_json()

    def _sympy_script(self) -> dict[str, Any]:
        # The export writes every name as a string, so no file or table can put code into it.
        variables: dict[str, Any] = {}
        exec(self.export("sympy"), variables)  # noqa: S102
        return variables

    def __str__(self) -> str:
        return str(self._inner)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.to_latex()}$"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Exportable) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())
