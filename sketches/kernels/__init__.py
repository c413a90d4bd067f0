"""Compiled loops over arrays, for work that would take NumPy many passes, or a call for each cell.

Only `constants` may be imported; the rest is reached through `kernels`, so that Numba is not.
"""

from ..compiler import native

kernels = native.load(f"{__name__}.arrays")
