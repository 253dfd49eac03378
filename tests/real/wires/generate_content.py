"""Google's Gemini API."""

import time

from mock_api import LIMIT, REPLY, Answer, Tool


def answer(api, route, body):
    if not route.endswith("enerateContent"):
        return None
    streamed = "stream" in route
    step = api.next_step(body | {"model": route}) if streamed else REPLY
    if isinstance(step, Answer):
        return step
    if step == LIMIT:
        cause = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", **cause}]
        wait = api.reset - int(time.time())
        message = f"You have exhausted your capacity on this model. Your quota will reset after {wait}s."
        return Answer(429, {"error": {"code": 429, "message": message, "details": details}})
    tool = step if isinstance(step, Tool) else Tool("run_shell_command", {"command": step})
    part = {"text": "Done."} if step == REPLY else {"functionCall": {"name": tool.name, "args": tool.arguments}}
    reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    return Answer(200, [reply] if streamed else reply)
