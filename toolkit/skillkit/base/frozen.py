"""`@frozen`: a frozen dataclass that is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class at import, which would be a third of the start-up time.
Here only `__init__` is compiled, and only once the class is used. `field`, `replace` and `asdict` work as usual.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar, cast, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a dataclass whose instances are compared, hashed and shown by their fields.

    It is mypy that refuses an assignment to a field, so the classes of the public API use `@dataclass` instead.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise `dataclass` writes one, which is slow.
    needs_dict = cached_property in map(type, vars(cls).values())
    made: Any = dataclass(init=False, eq=False, repr=False, slots=not needs_dict)(cls)
    declared = fields(made)
    get_values = attrgetter("__class__", *[each.name for each in declared])
    get_compared = attrgetter("__class__", *[each.name for each in declared if each.compare])

    def init_first_instance(self: T, *arguments: Any, **named: Any) -> None:
        made.__init__ = _compile_init(made)
        made.__init__(self, *arguments, **named)

    def is_equal(self: T, other: object) -> bool:
        return get_compared(self) == get_compared(other) if other.__class__ is self.__class__ else NotImplemented

    def show(self: T) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in declared if each.repr)
        return f"{cls.__qualname__}({', '.join(shown)})"

    def prepare_for_pickle(self: T) -> tuple[type[T], tuple[Any, ...]]:
        return type(self), get_values(self)[1:]

    made.__init__ = init_first_instance
    made.__eq__ = is_equal
    made.__hash__ = lambda self: hash(get_compared(self))
    made.__repr__ = show
    made.__reduce__ = prepare_for_pickle
    return cast(type[T], made)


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
