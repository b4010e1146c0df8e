"""The process that runs filter, test and lookup plugins for the controller."""
