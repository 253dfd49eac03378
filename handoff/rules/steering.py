"""Pure: the files that make an agent, an editor, a shell or git run something, or follow instructions."""

from collections.abc import Collection
from fnmatch import fnmatchcase

# Each is compared with every part of a path, in lower case.
_NAMES = """
    .claude .claude-plugin .codex .agents .gemini .qwen .opencode .kilo .kilocode .codebuddy .workbuddy .kimi .kimi-code
    .pi .cline .clinerules .cursor .cursorrules .windsurf .windsurfrules .continue .roo .roomodes .roorules .aider*
    .grok .factory .kiro .junie .amazonq .trae .rules .mcp.json mcp.json opencode.json* kilo.json*
    agents.md agents.*.md agent.md claude.md claude.*.md gemini.md qwen.md codebuddy.md codebuddy.*.md skill.md
    copilot-instructions.md *.instructions.md *.prompt.md *.agent.md *.chatmode.md
    .vscode *.code-workspace .idea .run .zed .fleet .devcontainer .devcontainer.json .dir-locals.el .exrc .vimrc
    .nvimrc .nvim.lua .lazy.lua .envrc .mise.toml mise.toml mise.*.toml
    .husky .githooks .git-hooks .pre-commit-config.y*ml lefthook*.y*ml .lefthook* .lintstagedrc* lint-staged.config.*
    .gitattributes .gitmodules .gitconfig .lfsconfig .github .gitlab-ci.yml
""".split()  # noqa: SIM905


def steers(path: str) -> bool:
    """Windows passes over the dots and spaces at the end of a name."""
    parts = (part.rstrip(". ") for part in path.lower().split("/"))
    return any(fnmatchcase(part, name) for part in parts for name in _NAMES)


def needs_acceptance(path: str, accepted: Collection[str]) -> bool:
    """`accepted` has the paths of files, or of folders that steer, within the project."""
    is_accepted = any(path == name or (path.startswith(f"{name}/") and steers(name)) for name in accepted)
    return steers(path) and not is_accepted
