"""Timings of irtflow beside its peers. Run with `python3 manage.py benchmark`."""
