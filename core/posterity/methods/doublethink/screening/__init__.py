"""Candidates that are too many to hold as columns: every pair of variables, and rare flags.

Nearly all have negligible odds beside any likely model, and one pass of score tests shows which.
The rest are *admitted* to the working set, where they are variables like any other. `search.py` is
the outline.
"""
