"""The [equating] section."""

from irt_pipeline.settings.base import Section


class EquatingSection(Section):
    pass
