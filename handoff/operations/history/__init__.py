"""Blockages from stop to outcome, kept as append-only events so that reading them never walks commits."""
