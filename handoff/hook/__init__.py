"""What runs inside an agent's hook. A hook with nothing to do imports neither `re`, `json` nor `typing`."""
