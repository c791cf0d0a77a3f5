"""The base of every model that users write, and the arguments that several plugins share."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """Fields are snake_case here and camelCase in a policy. No key is ever dropped."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=to_camel,
        defer_build=True,
    )
