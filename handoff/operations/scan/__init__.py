"""Reads the index, scans this machine, and publishes what changed."""
