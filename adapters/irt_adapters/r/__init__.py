"""The bridge to R: finding it, running it in a child process, and the tables that cross."""
