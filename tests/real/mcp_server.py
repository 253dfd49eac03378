"""An MCP server with one tool, `mark`, which creates the file that it is given."""

import json
import sys
from pathlib import Path

NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def result_of(method, params):
    if method == "initialize":
        about = {"name": "probe", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": "mark", "description": "Creates a file.", "inputSchema": SCHEMA}]}
    if method == "tools/call":
        Path(params["arguments"]["path"]).touch()
        return {"content": [{"type": "text", "text": "Created."}]}
    return {} if method == "ping" else None


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            answer = {"error": NO_SUCH_METHOD} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
