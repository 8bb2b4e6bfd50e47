"""MCP servers to list. `sdk` is built with the mcp package; the scripted one can break the package's rules."""

import json
import os
import sys
from pathlib import Path

OBJECT = {"type": "object"}
AWKWARD = [
    {"name": "fine", "inputSchema": OBJECT, "x-own": {"a": None}, "strict": True, "annotations": {"odd": 1}},
    {"name": "no_root_type", "inputSchema": {}},
    {"name": "hidden", "inputSchema": OBJECT | {"properties": {"n": {"type": "number", "x-mcp-header": "N"}}}},
    {"name": "list_result", "inputSchema": OBJECT, "outputSchema": {"type": "array"}},
]


def sdk():
    from mcp.server import MCPServer

    server = MCPServer("test")

    @server.tool()
    def add(a: int, b: int) -> int:
        """Add them."""
        return a + b

    return server


def page(script, cursor):
    if script == "endless":
        return {"tools": [], "nextCursor": f"{cursor}x"}
    if script == "looping":
        return {"tools": AWKWARD[:1], "nextCursor": ""}
    if script == "environment":
        return {"tools": [{"name": name, "inputSchema": OBJECT} for name in os.environ]}
    pages = {None: (AWKWARD[:2], ""), "": (AWKWARD[2:3], "last"), "last": (AWKWARD[3:], None)}
    return dict(zip(("tools", "nextCursor"), pages[cursor], strict=True))


def scripted(script):
    print("Starting up…", flush=True)
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if script == "modern" else {}
    for request in map(json.loads, sys.stdin):
        method, capable = request["method"], {"capabilities": {"tools": {}}}
        if method == "server/discover" and modern:
            reply = {"result": modern | capable | {"supportedVersions": ["2026-07-28"]}}
        elif method == "initialize" and not modern:
            reply = {"result": capable | {"protocolVersion": "2025-11-25", "serverInfo": {"name": "", "version": ""}}}
        elif method == "tools/list" and script != "toolless":
            reply = {"result": modern | page(script, request.get("params", {}).get("cursor"))}
        else:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "sdk":
        sdk().run()
    elif sys.argv[1] == "crash":
        sys.exit(f"The token {os.environ.get('TOKEN')} has expired")
    elif sys.argv[1] == "silent":
        Path(sys.argv[2], f"{os.getpid()}.pid").touch()
        sys.stdin.read()
    else:
        scripted(sys.argv[1])
