"""Find AI coding sessions stopped by a usage limit. The public Python API is `handoff.api`."""

__version__ = "0.4.0"
