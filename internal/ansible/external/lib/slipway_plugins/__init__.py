"""The process that runs plugins for the controller."""
