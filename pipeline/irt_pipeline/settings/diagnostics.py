"""The [diagnostics] section."""

from irt_pipeline.settings.base import Section


class DiagnosticsSection(Section):
    pass
