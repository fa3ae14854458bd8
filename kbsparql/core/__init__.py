"""Numba kernels: arrays in, arrays out.

Ids are int32, offsets int64 and factors float32. Kernels check no bounds, so callers check ids.
"""
