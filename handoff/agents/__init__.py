"""The registry of the clients that handoff knows. Each is imported when it is first asked for."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

# The class, then its `folders` and its `$folder_variable`. Where none of those exists, a scan does not even import it.
# An agent that names none is always asked.
REGISTRY = {
    "claude-code": "handoff.agents.claude_code.ClaudeCode",
    "codex": "handoff.agents.codex.Codex ~/.codex $CODEX_HOME",
    "codebuddy": "handoff.agents.codebuddy.CodeBuddy ~/.codebuddy $CODEBUDDY_CONFIG_DIR",
    "workbuddy": "handoff.agents.codebuddy.WorkBuddy ~/.workbuddy ~/.workbuddy-ai",
    "gemini": "handoff.agents.gemini.Gemini ~/.gemini ~/.cache/.gemini $GEMINI_CLI_HOME",
    "opencode": "handoff.agents.opencode.OpenCode ~/.local/share/opencode $XDG_DATA_HOME",
    "qwen": "handoff.agents.qwen.Qwen ~/.qwen $QWEN_HOME",
    "copilot": "handoff.agents.copilot.Copilot ~/.copilot $COPILOT_HOME",
    "kimi": "handoff.agents.kimi.Kimi ~/.kimi-code $KIMI_CODE_HOME",
    "pi": "handoff.agents.pi.Pi ~/.pi/agent $PI_CODING_AGENT_DIR",
    "kilo": "handoff.agents.kilo.Kilo ~/.local/share/kilo $XDG_DATA_HOME",
    "cline": "handoff.agents.cline.Cline ~/.cline $CLINE_DIR",
    "grok": "handoff.agents.grok.Grok ~/.grok $GROK_HOME",
    "droid": "handoff.agents.droid.Droid ~/.factory $FACTORY_HOME_OVERRIDE",
    "doubao": "handoff.agents.doubao.Doubao",
}
# The clients that also run the hooks in others' settings, each with a variable that it sets only for a hook.
_BORROWERS = {"grok": "GROK_HOOK_EVENT"}


def agent_named(name: str) -> Agent:
    """A name that is not registered gets the defaults: no folders, no hooks and no commands."""
    if name not in REGISTRY:
        return Agent(name)
    module, _, class_name = REGISTRY[name].split()[0].rpartition(".")
    # Not importlib, whose own import every hook would pay for.
    agent: Agent = getattr(__import__(module, fromlist=[class_name]), class_name)(name)
    return agent


def title_of(actor: str) -> str:
    """Returns the name that people know an agent by, given `AGENT` or `AGENT:SESSION`."""
    return agent_named(actor.partition(":")[0]).title


def is_borrowed_hook(name: str, variables: Container[str]) -> bool:
    """Whether the hook that was installed for that agent is being run by another, which reads its settings."""
    return name in REGISTRY and any(mark in variables for other, mark in _BORROWERS.items() if other != name)


def signs_of(name: str) -> list[str]:
    """The folders and variables of which one exists wherever the agent is in use."""
    return REGISTRY[name].split()[1:]


def all_agents() -> list[Agent]:
    return [agent_named(name) for name in REGISTRY]


def scanned_agents() -> list[Agent]:
    return [agent for agent in all_agents() if agent.folders]


def scanned_names() -> list[str]:
    return [name for name in REGISTRY if signs_of(name) or agent_named(name).folders]
