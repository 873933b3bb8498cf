"""What a psychometrician should look at in a calibration, and what to do about it.

A check is a function that yields flags. The numbers go in `value` and `threshold` and stay out of the
message, so that the report can give the advice once for all the items that need it.
"""

from irt_pipeline.flags.causes import without_symptoms
from irt_pipeline.flags.estimates import calibration_flags
from irt_pipeline.flags.flag import Flag, Severity, flags_frame, most_serious_first

__all__ = ["Flag", "Severity", "calibration_flags", "flags_frame", "most_serious_first", "without_symptoms"]
