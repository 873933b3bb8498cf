"""Ability estimates from known items."""
