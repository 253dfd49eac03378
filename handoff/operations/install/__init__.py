"""Installs, removes and checks our hooks."""
