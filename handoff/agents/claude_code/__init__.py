"""Claude Code, and Claude Desktop, which runs it."""
