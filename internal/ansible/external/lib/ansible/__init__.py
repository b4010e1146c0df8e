"""The common parts of Ansible's Python API, as Slipway implements them."""
