"""What runs inside an agent's hook. A hook with nothing to do imports no library, and not even `typing`."""
