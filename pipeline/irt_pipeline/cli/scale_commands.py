"""The commands that keep scores on one scale."""
