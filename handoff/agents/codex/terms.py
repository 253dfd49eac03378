"""What holds a headless run of Codex to its sandbox, with no way out and no tool that works beside it."""

import json
import os
from itertools import pairwise
from pathlib import Path

from handoff.agents import project
from handoff.agents.jsonl import Record, mapping, string
from handoff.agents.shared.settings import merged, read_settings
from handoff.agents.terms import HeadlessStart, Terms

_PROJECT = ":workspace_roots"
_FIXED: Record = {
    "approval_policy": "never",
    "approvals_reviewer": "user",  # a reviewing model could let a command leave the sandbox
    "web_search": "disabled",
    "features": dict.fromkeys(("apps", "plugins", "browser_use", "computer_use", "image_generation"), False),
}
_WORKSPACE: Record = {
    "writable_roots": [],
    "network_access": False,
    "exclude_slash_tmp": True,
    "exclude_tmpdir_env_var": True,
}


def terms(start: HeadlessStart, root: str) -> Terms:
    """`--sandbox` would replace a permissions profile, and so lift what that denies."""
    config, overrides, options = _config(start, Path(root)), dict(_FIXED), []
    if servers := mapping(config.get("mcp_servers")):
        overrides["mcp_servers"] = {name: _switched_off(mapping(server)) for name, server in servers.items()}
    profile = string(config.get("default_permissions"))
    if profile and not profile.startswith(":"):
        narrowed = _narrowed(mapping(config.get("permissions")), profile, start.may_edit)
        overrides |= {"default_permissions": "handoff", "permissions": {"handoff": narrowed}}
    elif start.may_edit and profile != ":read-only":
        options = ["--sandbox", "workspace-write"]
        overrides["sandbox_workspace_write"] = _WORKSPACE
    else:
        options = ["--sandbox", "read-only"]
    for key, value in overrides.items():
        options += ["-c", f"{key}={_as_toml(value)}"]
    return Terms(options)


def _config(start: HeadlessStart, root: Path) -> Record:
    """Returns the settings that Codex would load. It reads a project's only if that is trusted."""
    words = [part for word in start.args for part in word.split("=", 1)]
    layers = [root / f"{name}.config.toml" for flag, name in pairwise(words) if flag in ("-p", "--profile")]
    config = merged(*map(read_settings, [Path("/etc/codex/config.toml"), root / "config.toml", *layers]))
    folders = start.project_folders()
    if trusts(config, folders):
        return merged(config, *(read_settings(folder / ".codex/config.toml") for folder in reversed(folders)))
    return config


def trusts(config: Record, folders: list[Path]) -> bool:
    """Whether the settings trust a project, given as a folder and those above it in its work tree."""
    own = {os.path.normcase(path) for path in (*folders, project.trusted_as(str(folders[0])) or folders[0])}
    entries = [entry for path, entry in mapping(config.get("projects")).items() if _resolved(path) in own]
    return any(mapping(entry).get("trust_level") == "trusted" for entry in entries)


def _resolved(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _switched_off(server: Record) -> Record:
    """An entry is valid only with a command or an address, and the real one may hold a secret."""
    return {"enabled": False, **({"url": "http://localhost"} if "url" in server else {"command": "false"})}


def _narrowed(profiles: Record, name: str, may_edit: bool) -> Record:
    """Returns a profile that extends the user's, and takes away the network and all writing but in the project."""
    chain, base = [], name
    while base in profiles and base not in chain:
        chain.append(base)
        base = string(mapping(profiles[base]).get("extends"))
    implied = {":tmpdir": "write", ":slash_tmp": "write", _PROJECT: {".": "write"}} if base == ":workspace" else {}
    own = merged({"filesystem": implied}, *(mapping(profiles[each]) for each in reversed(chain)))
    files = {path: rule for path, rule in mapping(own["filesystem"]).items() if path != _PROJECT or not may_edit}
    return {
        "extends": name,
        "filesystem": _without_writing(files),
        "workspace_roots": dict.fromkeys(mapping(own.get("workspace_roots")), False),
        "network": {"enabled": False},
    }


def _without_writing(rules: Record) -> Record:
    changed: Record = {}
    for path, rule in rules.items():
        if rule == "write":
            changed[path] = "read"
        elif below := _without_writing(mapping(rule)):
            changed[path] = below
    return changed


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(key)}={_as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
