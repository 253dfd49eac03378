"""The private journal of each checkout: what restores and agents changed there, and how to take that back."""
