"""Every command, under the heading that `handoff --help-all` gives it."""

# By heading, each command with the module and function behind it. The everyday ones come first.
GROUPS = {
    "See what stopped": {
        "list": "reading.list_sessions",
        "show": "reading.show",
        "check": "reading.check",
        "explain": "explaining.explain",
        "board": "overview.board",
        "history": "history.history",
        "demo": "demo.demo",
    },
    "Continue the work": {
        "continue": "continuing.continue_work",
        "run": "running.run",
        "diff": "reviewing.diff",
        "undo": "reviewing.undo",
        "take": "owners.take",
        "resume": "owners.resume",
        "wait": "overview.wait",
        "hand-back": "owners.hand_back",
        "carry": "carrying.carry",
        "task": "tasks.task",
        "dismiss": "writing.dismiss",
        "stop": "owners.stop",
        "revoke": "owners.revoke",
    },
    "Share with other machines and agents": {
        "init": "sharing.init",
        "sync": "sharing.sync",
        "report": "writing.report",
        "watch": "overview.watch",
        "refresh": "writing.refresh",
        "publish": "writing.publish",
        "validate": "writing.validate",
        "retire": "sharing.retire",
        "forget": "forgetting.forget",
    },
    "Set up": {
        "hooks": "hooks.hooks",
        "doctor": "hooks.doctor",
        "skill": "hooks.skill",
        "mcp": "hooks.mcp",
    },
}
COMMANDS = {name: target for group in GROUPS.values() for name, target in group.items()}
