"""Helpers that know nothing about handoff."""
