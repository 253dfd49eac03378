"""OpenAI's Chat Completions API, which most providers imitate."""

import json
import time

from mock_api import LIMIT, REPLY, Answer, Tool


def usage_limit(api):
    error = {"type": "usage_limit_reached", "message": "The usage limit has been reached"}
    return Answer(429, {"error": error}, {"retry-after": api.reset - int(time.time())})


def refusal(api):
    """A limit that a client does not try again. The reset is in its words alone."""
    reset = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(api.reset))
    return Answer(403, {"error": {"message": f"You've reached your usage limit. It will reset at {reset}."}})


def _is_in_loop(body):
    """A request for a title has no tools, or names the one that must be called."""
    return body.get("tools") and not isinstance(body.get("tool_choice"), dict)


def answer(api, route, body, limit=usage_limit, shell="bash", beside_command=None):
    """`shell` names the client's tool for commands, and `beside_command` its other arguments."""
    if not route.endswith("/chat/completions"):
        return None
    step, name = api.next_step(body) if _is_in_loop(body) else REPLY, f"n{time.time_ns()}"
    if isinstance(step, Answer):
        return step
    if step == LIMIT:
        return limit(api)
    if step == REPLY:
        delta, stop = {"content": "Done."}, "stop"
    else:
        others = beside_command or {"description": "A step"}
        tool = step if isinstance(step, Tool) else Tool(shell, {"command": step, **others})
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        delta, stop = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}, "tool_calls"
    choices = {"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": stop}
    chunk = {"id": name, "object": "chat.completion.chunk", "created": int(time.time()), "model": body.get("model")}
    return Answer(200, [*({**chunk, "choices": [{"index": 0, **choice}]} for choice in choices), "[DONE]"])
