"""Runs the Python of a tree of states, and Salt's own modules, with Slipway in place of the minion."""
