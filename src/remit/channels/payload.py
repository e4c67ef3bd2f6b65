"""The base class for JSON that a service sends."""

from typing import Any, ClassVar, TypeVar

from pydantic import ValidationError, model_validator

from remit.domain.frozen import Frozen


class Payload(Frozen):
    """Treats a null field as absent. Services send null for an empty body, a deleted account and much else."""

    blanks: ClassVar[tuple[object, ...]] = (None,)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        return (
            {key: value for key, value in data.items() if value not in cls.blanks} if isinstance(data, dict) else data
        )


P = TypeVar("P", bound=Payload)


def first_problem(error: ValidationError, *parents: str) -> str:
    """Describes the first invalid field, as `path.to.field: what is wrong`."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, (*parents, *problem['loc']))) or 'the body'}: {problem['msg']}"
