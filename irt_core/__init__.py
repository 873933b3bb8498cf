"""Item response theory on arrays."""
