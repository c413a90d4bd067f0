"""What is compiled together."""

from . import codes, coupons, digests, planes, ragged, reading

__all__ = ["codes", "coupons", "digests", "planes", "ragged", "reading"]
