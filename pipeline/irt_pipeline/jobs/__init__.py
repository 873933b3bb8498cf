"""What each command does, as plain functions over the steps."""
