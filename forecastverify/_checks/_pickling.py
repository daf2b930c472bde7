"""Pickle objects that hold a user's function, which `pickle` alone can find only by its name."""

import copy
import pickle
from contextvars import ContextVar
from typing import Any, Self

_within_cloudpickle = ContextVar("within cloudpickle", default=False)


class HoldsFunctions:
    """A base class. Lambdas, closures and decorated functions are stored by their code."""

    def __getstate__(self) -> Any:
        import cloudpickle

        # A function may refer to the object that holds it, and only one pickler can follow that.
        if _within_cloudpickle.get():
            return vars(self)
        token = _within_cloudpickle.set(True)
        try:
            return cloudpickle.dumps(vars(self))
        finally:
            _within_cloudpickle.reset(token)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(pickle.loads(state) if isinstance(state, bytes) else state)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin
