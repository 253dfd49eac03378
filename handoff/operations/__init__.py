"""One job for the user each, from reading the index to the commit."""
