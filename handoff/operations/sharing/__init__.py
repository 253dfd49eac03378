"""Joins a shared index and exchanges commits with it."""
