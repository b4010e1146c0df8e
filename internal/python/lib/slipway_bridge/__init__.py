"""The Python side of the bridge: it serves the controller's calls, whichever language they are for."""
