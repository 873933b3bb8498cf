"""Marginal maximum likelihood and posterior-mode estimation of items."""
