"""The floating-point mode of a whole call.

Another library may have turned on flush-to-zero. The engine ignores that, but NumPy's conversions
and comparisons around it would lose subnormals.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._native import call_in_default_mode

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_default_mode(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Python looks for signals after a plain call, and a finished `add` must not raise.
        [result] = map(call_in_default_mode, [function], [args], [kwargs])
        return result

    return call


class InDefaultMode:
    """The public methods of this package's subclasses run in the default mode."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.partition(".")[0] != __package__:
            return
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, in_default_mode(member))
