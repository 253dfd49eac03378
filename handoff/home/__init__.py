"""This machine's own folder: its places, settings and small state files."""
