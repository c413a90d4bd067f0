"""Clients' addresses as a column's values. There can be millions, so they stay in arrays until their text is wanted."""
