"""Turns plain-Python models and costs into float32 Numba functions."""
