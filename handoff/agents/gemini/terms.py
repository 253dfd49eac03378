"""What holds a headless run of Gemini CLI to its permission, and where it would not start."""

import os
import sys
from pathlib import Path

from handoff.agents.jsonl import Record, mapping
from handoff.agents.shared.settings import merged, read_settings, strings_in
from handoff.agents.terms import HeadlessStart, Obstacle, Terms
from handoff.home.unattended import holds

POLICY = Path(__file__).with_name("headless.toml")
_SYSTEM = {"darwin": "/Library/Application Support/GeminiCli", "win32": r"C:\ProgramData\gemini-cli"}


def terms(start: HeadlessStart, root: str) -> Terms:
    """`--policy` replaces the user's policies, so they are named again.

    `--admin-policy` would be dropped on a machine that has policies of its own.
    """
    settings = _settings(start, Path(root), Path(start.folder, ".gemini"))
    policies = [str(POLICY), *(strings_in(settings.get("policyPaths")) or [os.path.join(root, "policies")])]
    mode = "auto_edit" if start.may_edit else "default"
    return Terms(["--approval-mode", mode, *(f"--policy={path}" for path in policies)])


def obstacle(start: HeadlessStart, root: str) -> Obstacle | None:
    if not _is_trusted(start, Path(root)):
        cure = "Run `gemini` there once, and trust the folder."
        return Obstacle(f"Gemini CLI does not run headless in {start.folder}, which it does not trust.", cure)
    if start.permission and "," in f"{POLICY}{root}":
        cause = f"Gemini CLI cannot be given the policies in {POLICY} and {root}, because it splits a path at a comma."
        return Obstacle(cause, "Move that folder, or write its `--approval-mode` under `args`.")
    return None


def _is_trusted(start: HeadlessStart, root: Path) -> bool:
    """It follows `checkPathTrust` of 0.72.0: of the rules that cover the folder, the longest counts."""
    env = start.places.env
    if env.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if start.has_flag("--skip-trust"):
        return True
    if (stated := env.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return stated == "true"
    if mapping(mapping(_settings(start, root).get("security")).get("folderTrust")).get("enabled") is False:
        return True
    rules = read_settings(Path(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or root / "trustedFolders.json"))
    for path in sorted(rules, key=len, reverse=True):
        if holds(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path, start.folder):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _settings(start: HeadlessStart, *folders: Path) -> Record:
    """Returns the settings in those folders, between the system's defaults and its overrides."""
    env, usual = start.places.env, Path(_SYSTEM.get(sys.platform, "/etc/gemini-cli"), "settings.json")
    system = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual)
    defaults = Path(env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json"))
    return merged(*map(read_settings, [defaults, *(folder / "settings.json" for folder in folders), system]))
