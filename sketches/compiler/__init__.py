"""Compiling kernels with Numba, and running them without it. docs/kernels.md describes their dialect."""
