"""Turns bytes from a person or another machine into validated values."""
