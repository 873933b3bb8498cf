"""Validation against R's mirt and ltm: what is claimed, what R finds, and how the two compare."""
