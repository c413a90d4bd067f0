"""What is compiled together."""

from . import codes, coupons, digests, planes, ragged

__all__ = ["codes", "coupons", "digests", "planes", "ragged"]
LONG_LOOPS = True
