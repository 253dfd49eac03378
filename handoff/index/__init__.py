"""The git index: its store, the validated view of it, and its copy as plain files."""
