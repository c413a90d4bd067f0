"""What the kernels and their callers must agree on."""

from itertools import accumulate

ADDRESS_BITS = 26
"""Of a coupon. The value that it offers to its register is above them."""

K = 200
LEAST_WIDTH = 8
CAPACITIES = tuple(accumulate(max(LEAST_WIDTH, int(K * (2 / 3) ** depth + 0.5)) for depth in range(61)))
"""The room for items in a KLL of 1, 2, 3... levels. The serial form counts its level boundaries from that room."""

HEAD = 7
"""The numbers that describe a digest: count, sum, least, most, first bucket, buckets, and 4-byte words of KLL."""
