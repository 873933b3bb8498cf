"""The [validation] section. Its presence makes `irtflow run` publish only what R's audit confirms."""

from pydantic import Field

from irt_adapters.r.script import Engine
from irt_pipeline.settings.base import Section, Seed


class ValidationSection(Section):
    engine: Engine = "mirt"
    # In seconds, for each level.
    time_limit: float = Field(default=3600, gt=0, le=1e6)
    # The most examinees whose scores are compared.
    scored: int = Field(default=20_000, ge=1)
    seed: Seed = 0
    # For `irtflow validate`; a run only audits.
    replicate: bool = True
    sample: int | None = Field(default=None, ge=1)
