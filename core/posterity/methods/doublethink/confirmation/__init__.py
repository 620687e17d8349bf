"""The confirmation test, which protects the list of discoveries from what the model misses.

A *lead* is a column, or a group of them, with odds above tau. It becomes a discovery once its
evidence holds up with the right variance, beside everything that predicts it. A neighbour that it
cannot be told from joins it as a stand-in.
"""
