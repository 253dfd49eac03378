"""Tasks: one owner at a time, checkpoints, and effects that may already have happened."""
