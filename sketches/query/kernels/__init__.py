"""Compiled loops for exact answers."""
