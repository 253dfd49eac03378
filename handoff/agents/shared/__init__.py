"""Readers that several clients' packages use."""
