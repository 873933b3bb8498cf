"""The programme file, its steps, the report and the command line."""
