"""The size of each discovered or forced column's effect, as a journal wants it.

`table.py` is the outline. The search says which columns matter, and the sizes come from ordinary
regressions that are fitted afterwards.
"""
