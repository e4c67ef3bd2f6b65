"""The number formats that `remit stats` imports from here."""

from remit.display.numbers import dollars, percent

__all__ = ["dollars", "percent"]
