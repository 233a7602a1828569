"""Qadpt and TAware (Tuan et al. 2019), and the DyKgChat data that they learn from."""
