"""Compiled loops for answers of very many rows."""
