"""`handoff mcp`: the API as MCP tools, for an agent whose shell cannot write to the home folder."""

import json
from collections.abc import Callable
from typing import Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from handoff import __version__, api
from handoff.api import internal
from handoff.errors import HandoffError
from handoff.rules.markdown import listing_markdown

# Without these a client takes each tool for destructive, and refuses it where nobody is there to approve.
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)  # to the index, which keeps its history


def _answer(call: Callable[[], object]) -> CallToolResult:
    try:
        value, failed = call(), False
    except HandoffError as error:
        value, failed = {"error": {"code": error.code, "message": error.message, "hint": error.hint}}, True
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)


def build_server(given: str | None) -> MCPServer:
    """Returns the server. No tool takes an actor: it is `given`, else the client that calls."""
    if given is not None:
        given = internal.mcp_actor_named(given)
    server = MCPServer("handoff", version=__version__, log_level="WARNING")
    reads, adds = (server.tool(annotations=kind, structured_output=False) for kind in (_READS, _ADDS))

    def me(context: Context[Any, Any]) -> str:
        params = context.session.client_params
        client_name = params.client_info.name if params else ""
        return given or internal.mcp_caller(client_name, context.request_context.meta or {})

    @reads
    def list_blocked() -> CallToolResult:
        """Sessions that a quota stopped."""
        return _answer(lambda: listing_markdown(api.list_sessions(all_agents=True)))

    @reads
    def check(agent: str) -> CallToolResult:
        """GO or HOLD: can this agent take work?"""
        return _answer(lambda: api.check(agent))

    @reads
    def show(ref: str, full: bool = False) -> CallToolResult:
        """The brief of a session or task. full: with the conversation below it."""
        return _answer(lambda: api.show(ref, full=True)["digest"] if full else api.show(ref)["brief"])

    @adds
    def take(ref: str, context: Context[Any, Any]) -> CallToolResult:
        """Take over a session or task. Only if the user asks."""
        return _answer(lambda: api.take(ref, actor=me(context)))

    @adds
    def checkpoint(task: str, step: str, context: Context[Any, Any], artifacts: tuple[str, ...] = ()) -> CallToolResult:
        """Record a finished step and the files it made."""
        return _answer(lambda: api.task_checkpoint(task, step, artifacts=artifacts, actor=me(context)))

    @adds
    def effect(
        task: str, name: str, action: Literal["begin", "done", "not_done"], context: Context[Any, Any]
    ) -> CallToolResult:
        """Call before and after a push, send or deploy. If unknown, look; never repeat."""
        return _answer(lambda: api.task_effect(task, name, action, actor=me(context)))

    @adds
    def update(
        task: str,
        action: Literal["new", "verify", "ask", "hand_back", "done"],
        context: Context[Any, Any],
        text: str = "",
    ) -> CallToolResult:
        """Act on a task. text: the goal, question or note."""
        calls: dict[str, Callable[[], object]] = {
            "new": lambda: api.task_new(task, text, actor=me(context))["status"],
            "verify": lambda: api.task_verify(task),
            "ask": lambda: api.task_ask(task, text, actor=me(context))["question"],
            "hand_back": lambda: api.hand_back(task, note=text, actor=me(context)),
            "done": lambda: api.task_done(task, actor=me(context))["status"],
        }
        return _answer(calls[action])

    @adds
    def report(title: str, context: Context[Any, Any], resets_at: str = "") -> CallToolResult:
        """Record that your quota stopped you. resets_at: such as 3h."""
        return _answer(lambda: api.report(me(context).partition(":")[0], title, resets_at=resets_at))

    return server
