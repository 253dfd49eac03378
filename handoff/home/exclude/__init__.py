"""The `exclude` setting: what its entries mean, and what they cover on this machine."""
