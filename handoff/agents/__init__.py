"""The agents that are scanned. A new one needs a package with a `READER`, and an entry here."""

from handoff.agents.adapter import Adapter

ADAPTERS = {
    "claude-code": Adapter("claude_code", ("~/.claude",), "CLAUDE_CONFIG_DIR", ("claude",), ("claude", "--resume")),
    "codex": Adapter("codex", ("~/.codex",), "CODEX_HOME", ("codex",), ("codex", "resume")),
    "codebuddy": Adapter(
        "codebuddy", ("~/.codebuddy",), "CODEBUDDY_CONFIG_DIR", ("codebuddy",), ("codebuddy", "--resume")
    ),
    "workbuddy": Adapter("codebuddy", ("~/.workbuddy", "~/.workbuddy-ai")),
    "gemini": Adapter("gemini", ("~/.gemini",), "GEMINI_CLI_HOME", ("gemini", "-i"), ("gemini", "--resume"), ".gemini"),
    "opencode": Adapter(
        "opencode",
        ("~/.local/share/opencode",),
        "XDG_DATA_HOME",
        ("opencode", "--prompt"),
        ("opencode", "-s"),
        "opencode",
    ),
}
