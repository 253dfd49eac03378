"""Pure: the files that make an agent, an editor, a shell or git run something, or follow instructions."""

import re
from collections.abc import Collection
from fnmatch import translate

# Each is compared with every part of a path, in lower case. The first make a program run on this machine.
_SETTINGS = """
    .claude .claude-plugin .codex .agents .gemini .qwen .opencode .kilo .kilocode .codebuddy .workbuddy .kimi .kimi-code
    .pi .cline .clinerules .cursor .windsurf .continue .roo .aider.conf.yml
    .grok .factory .kiro .junie .amazonq .trae .mcp.json mcp.json opencode.json* kilo.json*
    .vscode *.code-workspace .idea .run .zed .fleet .devcontainer .devcontainer.json .dir-locals.el .exrc .vimrc
    .nvimrc .nvim.lua .lazy.lua .envrc .mise.toml mise.toml mise.*.toml
    .husky .githooks .git-hooks .pre-commit-config.y*ml lefthook*.y*ml .lefthook* .lintstagedrc* lint-staged.config.*
    .gitconfig .lfsconfig
""".split()  # noqa: SIM905
_OTHERS = """
    .cursorrules .windsurfrules .roomodes .roorules .aider* .rules
    agents.md agents.*.md agent.md claude.md claude.*.md gemini.md qwen.md codebuddy.md codebuddy.*.md skill.md
    copilot-instructions.md *.instructions.md *.prompt.md *.agent.md *.chatmode.md
    .gitattributes .gitmodules .github .gitlab-ci.yml
""".split()  # noqa: SIM905
_is_setting = re.compile("|".join(map(translate, _SETTINGS))).match
_is_other = re.compile("|".join(map(translate, _OTHERS))).match
_SETTINGS_IN_GITHUB = ("hooks", "copilot", "extensions", "agents")
# What clients and editors write into their folders as they work.
_CLIENTS_OWN = re.compile(
    r"(?:^|/)(?:\.(?!husky/|git)[\w-]+/(?:worktrees|plans|tmp|cache|sessions|projects|todos|agent-memory[\w-]*)"
    r"|\.(?!husky/|git)[\w-]+/(?:[^/]*\.(?:lock|log)|.*\.jsonl)"
    r"|\.(?:opencode|kilo|kilocode)/(?:node_modules|package(?:-lock)?\.json|\.gitignore|agent-manager\.json)"
    r"|\.idea/(?:workspace\.xml|shelf|caches)|__pycache__|\.DS_Store)$"
)
STAMPS = ("$schema", "$version")  # clients add these to a file of settings when they read it


def _parts(path: str) -> list[str]:
    """Windows passes over the dots and spaces at the end of a name."""
    return [part.rstrip(". ") for part in path.lower().split("/")]


def steers(path: str) -> bool:
    return any(_is_setting(part) or _is_other(part) for part in _parts(path))


def runs_programs(path: str) -> bool:
    """Returns whether the path names a file or a folder of hooks, plugins, MCP servers or other such settings."""
    *folders, last = _parts(path)
    return bool(_is_setting(last)) or (folders[-1:] == [".github"] and last in _SETTINGS_IN_GITHUB)


def is_clients_own(path: str) -> bool:
    return bool(_CLIENTS_OWN.search(path))


def is_upstream(setting: str) -> bool:
    """Returns whether a git setting, as its name and on a second line its value, only says what a branch follows."""
    return bool(re.fullmatch(r"branch\.[^\n]+\.(?:remote\n[\w.-]+|(?:merge|vscode-merge-base)\n\S+)", setting))


def needs_acceptance(path: str, accepted: Collection[str]) -> bool:
    """`accepted` has the paths of files, or of folders that steer, within the project."""
    is_accepted = any(path == name or (path.startswith(f"{name}/") and steers(name)) for name in accepted)
    return steers(path) and not is_accepted
