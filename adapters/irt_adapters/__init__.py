"""The outside world: exam files, parameter files and the warehouse."""
