"""Carries a project's uncommitted work to whoever takes its task over."""
