"""A real MCP client, and the real server process."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from support import HANDOFF, SESSION, limit, prompt

from handoff import api


def talk(home, client_name, conversation):
    async def connect():
        server = StdioServerParameters(command=HANDOFF, args=["mcp"], env=home.env, cwd=str(home.path))
        async with Client(server, client_info=Implementation(name=client_name, version="1")) as client:

            async def call(tool, meta=None, **arguments):
                result = await client.call_tool(tool, arguments, meta=meta)
                value = (
                    json.loads(result.content[0].text) if result.content[0].text[0] in '{"' else result.content[0].text
                )
                return value["error"]["code"] if result.is_error else value

            await conversation(client, call)

    asyncio.run(connect())


def test_a_client_takes_a_task_and_meets_the_same_codes(home):
    home.claude(prompt(), limit())
    home.write("out.txt", "made")
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s"}  # inherited from whoever started the client

    async def conversation(client, call):
        tools = [
            tool.model_dump(include={"name", "description", "input_schema"})
            for tool in (await client.list_tools()).tools
        ]
        assert len(json.dumps(tools, separators=(",", ":"))) < 3400, "about 1,000 tokens"
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert [name for name, hint in hints.items() if hint.read_only_hint] == ["list_blocked", "check", "show"]
        assert all(hint.read_only_hint or hint.destructive_hint is False for hint in hints.values())
        assert SESSION in await call("list_blocked")
        assert (await call("check", agent="claude-code"))["verdict"] == "HOLD"
        taken = await call("take", ref=SESSION)
        assert taken["owner"] == "codex"
        task = taken["task"]
        assert (await call("checkpoint", task=task, step="draft"))["step"] == "draft"
        assert (await call("effect", task=task, name="send", action="begin"))["status"] == "unknown"
        assert await call("update", task=task, action="done") == "EFFECT_UNKNOWN"
        await call("update", {"threadId": "one"}, task="cart", action="new", text="Fix the cart")
        assert await call("checkpoint", {"threadId": "two"}, task="cart", step="draft") == "TASK_OWNED"
        api.take(task, actor="human", env=home.env)
        assert await call("checkpoint", task=task, step="send") == "TASK_TAKEN_OVER"

    talk(home, "codex-mcp-client", conversation)


def test_the_owner_is_the_session_that_claude_code_is_in_now(home):
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "first"}

    async def conversation(client, call):
        home.write(f".claude/sessions/{os.getpid()}.json", json.dumps({"pid": os.getpid(), "sessionId": "cleared"}))
        await call("update", task="cart", action="new", text="Fix the cart")

    talk(home, "claude-code", conversation)
    assert home.json("task", "list")["tasks"][0]["owner"] == "claude-code:cleared"


def test_it_cannot_act_as_a_person(home):
    async def conversation(client, call):
        assert await call("update", task="report", action="new", text="Report") == "PERSON_REQUIRED"

    talk(home, "Human", conversation)
    assert "PERSON_REQUIRED" in home.run("mcp", "--as", "human:dev", status=3).stderr
