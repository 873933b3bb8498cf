"""The settings that flags, settings files and programme files all fill in."""

from irt_pipeline.settings.loading import load_settings
from irt_pipeline.settings.sections import Settings

__all__ = ["Settings", "load_settings"]
