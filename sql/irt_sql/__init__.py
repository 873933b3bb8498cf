"""The migrations and views of the warehouse, as SQL files."""
