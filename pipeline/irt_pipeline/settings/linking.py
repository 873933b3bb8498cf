"""The [linking] section."""

from irt_pipeline.settings.base import Section


class LinkingSection(Section):
    pass
