"""Kilo CLI. It is a fork of OpenCode 1, with the same tables, log and plugins under its own name."""

from handoff.agents.opencode import OpenCode, OpenCodeFamily


class Kilo(OpenCodeFamily):
    title = "Kilo Code"
    aliases = ("kilocode", "kilo-cli")
    folders = ("~/.local/share/kilo",)
    subfolder = "kilo"
    moving_variables = ("KILO_DB",)
    user_instruction_files = ("~/.config/kilo/AGENTS.md|~/.claude/CLAUDE.md",)
    server_settings = ("~/.config/kilo/kilo.json", "~/.config/kilo/kilo.jsonc", "./kilo.json", "./kilo.jsonc")
    launch = ("kilo", "--prompt")
    model_option = "--model"
    resume = ("kilo", "-s")
    headless = ("kilo", "run", ...)
    markers = ("KILO",)
    session_variable = "KILO_SESSION_ID"
    leftovers = ("KILO_PID", "KILO_RUN_ID", "KILO_PROCESS_ROLE", "KILOCODE_VERSION", "KILOCODE_FEATURE")
    project_code = (".kilo", ".kilocode", "kilo.json", "kilo.jsonc", *OpenCode.project_code)
