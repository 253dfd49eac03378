"""The git index: its store, its validated contents, and its copy as plain files."""
