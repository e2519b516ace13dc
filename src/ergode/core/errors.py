"""The error for a mistake that the user can mend, and the commonest check."""

from numbers import Integral


class InputError(ValueError):
    """Bad or ambiguous input. The message is one line that names the cause and the fix."""


def is_count(value: object) -> bool:
    """Whether `value` is a whole number, 1 or more."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def check_count(value: object, name: str, most: int | None = None) -> None:
    if not is_count(value) or (most is not None and value > most):  # type: ignore[operator]
        allowed = ", 1 or more" if most is None else f" from 1 to {most:,}"
        raise InputError(f"{name} must be a whole number{allowed}; got {value!r}.")
