"""OpenAI's Responses API, with a subscription's usage headers."""

import json
import time

from mock_api import LIMIT, REPLY, Answer, Tool


def answer(api, route, body):
    if not route.endswith("/responses"):
        return None
    step, name = api.next_step(body), f"n{time.time_ns()}"
    if isinstance(step, Answer):
        return step
    window = {"used-percent": 100 if step == LIMIT else api.used, "window-minutes": 300, "reset-at": api.reset}
    headers = {f"x-codex-primary-{key}": value for key, value in window.items()}
    if step == LIMIT:
        return Answer(429, {"error": {"type": "usage_limit_reached", "resets_at": api.reset}}, headers)
    tokens = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    events = [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": _item(step, name)},
        {"type": "response.completed", "response": {"id": name, "usage": tokens}},
    ]
    return Answer(200, events, headers)


def _item(step, id):
    if step == REPLY:
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    tool = step if isinstance(step, Tool) else Tool("exec_command", {"cmd": step, "yield_time_ms": 20_000})
    namespace, _, name = tool.name.rpartition(".")
    call = {"call_id": id, "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(tool.arguments, str):
        return {"type": "custom_tool_call", **call, "input": tool.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(tool.arguments)}
