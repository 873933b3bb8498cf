"""The warehouse: input files as the record, and the runs derived from them."""
