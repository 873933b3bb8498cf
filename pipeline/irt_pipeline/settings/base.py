"""What every section of a programme file has in common."""

from abc import abstractmethod
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from irt_core import InputError

Seed = Annotated[int, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise InputError("This setting takes a value, not true or false.")
        return value


class Buildable(Section):
    """A section that stands for one object, whose own checks therefore apply to it."""

    @abstractmethod
    def build(self) -> object: ...

    @model_validator(mode="after")
    def _builds(self) -> Self:
        self.build()
        return self
