"""`@frozen`: a frozen dataclass that costs nothing until it is used.

`@dataclass(frozen=True)` compiles six methods for each class at import, which would be a third of the start-up time.
Here a class becomes a dataclass when its first instance is made, and only `__init__` is compiled. `replace` and
`asdict` work as usual. `field` ignores `init` and `kw_only`, and `__post_init__` is never called.
"""

import threading
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

_LOCK = threading.Lock()


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a dataclass whose instances are compared, hashed and shown by their fields.

    Only mypy refuses an assignment to a field; nothing does at run time. So the classes of the public API use
    `@dataclass(frozen=True)` instead.
    """

    def init_first_instance(self: T, *arguments: Any, **named: Any) -> None:
        with _LOCK:
            if cls.__init__ is init_first_instance:
                _make_dataclass(cls)
        cls.__init__(self, *arguments, **named)

    cls.__init__ = init_first_instance  # type: ignore[assignment]
    return cls


def _make_dataclass(cls: Any) -> None:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise `dataclass` writes one, which is slow.
    declared = fields(dataclass(cls, init=False, eq=False, repr=False))
    get_values = attrgetter("__class__", *[each.name for each in declared])
    get_compared = attrgetter("__class__", *[each.name for each in declared if each.compare])

    def is_equal(self: object, other: object) -> bool:
        return get_compared(self) == get_compared(other) if other.__class__ is self.__class__ else NotImplemented

    def show(self: object) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in declared if each.repr)
        return f"{cls.__qualname__}({', '.join(shown)})"

    cls.__eq__ = is_equal
    cls.__hash__ = lambda self: hash(get_compared(self))
    cls.__repr__ = show
    cls.__reduce__ = lambda self: (type(self), get_values(self)[1:])  # This makes a worker's results quick to pickle.
    cls.__init__ = _compile_init(cls)


def _compile_init(cls: Any) -> Callable[..., None]:
    """Return an `__init__` that stores its arguments in the fields of a dataclass."""
    declared = fields(cls)
    factories = {each.name: each.default_factory for each in declared if each.default_factory is not MISSING}
    lines = [f"def __init__(self, {', '.join(each.name for each in declared)}):"]
    lines += [f"if {name} is MISSING: {name} = factories[{name!r}]()" for name in factories]
    lines += [f"self.{each.name} = {each.name}" for each in declared]
    names: dict[str, Any] = {"MISSING": MISSING, "factories": factories}
    exec("\n ".join(lines), names)
    init: Callable[..., None] = names["__init__"]
    init.__defaults__ = tuple(
        each.default for each in declared if each.default is not MISSING or each.name in factories
    )
    return init
