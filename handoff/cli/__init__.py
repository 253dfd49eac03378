"""The command line, the board and the MCP server. They parse, call the API and show the result."""
