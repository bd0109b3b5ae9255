"""A small MCP server, written with the SDK. It speaks stdio, or HTTP on the loopback port given as its argument."""

import os
import sys

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

TOOLS = {
    "stock": ("Tells how many of a product are in stock.", {"product": {"type": "string"}}),
    "inspect": ("Gives the arguments, process id and environment.", {}),
    "picture": ("Gives blocks that are not text.", {}),
    "hang": ("Never answers.", {}),
    "crash": ("Ends the server.", {}),
}
STOCK = {"kettle": 42, "水壶": 7}
PAGE = 2


async def list_tools(_, params):
    start = int((params and params.cursor) or 0)
    tools = [
        types.Tool(
            name=name, description=text, input_schema={"type": "object", "properties": fields, "required": [*fields]}
        )
        for name, (text, fields) in TOOLS.items()
    ]
    end = start + PAGE
    return types.ListToolsResult(tools=tools[start:end], next_cursor=str(end) if end < len(tools) else None)


async def call_tool(_, params):
    match params.name:
        case "stock" if params.arguments["product"] is None:
            return types.CallToolResult(content=[types.TextContent(text=f"in stock: {sum(STOCK.values())}")])
        case "stock":
            count = STOCK.get(params.arguments["product"])
            text = f"in stock: {count}" if count else "no such product"
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=not count)
        case "inspect":
            call_details = {"arguments": params.arguments, "pid": os.getpid(), "env": dict(os.environ)}
            return types.CallToolResult(content=[], structured_content=call_details)
        case "picture":
            note = types.TextResourceContents(uri="note://1", text="a kettle")
            link = types.ResourceLink(name="manual", uri="note://2")
            image = types.ImageContent(data="AAAA", mime_type="image/png")
            return types.CallToolResult(content=[image, types.EmbeddedResource(resource=note), link])
        case "error":
            raise MCPError(params.arguments["code"], "failed")
        case "structured":
            content = [types.TextContent(text=params.arguments["text"])]
            return types.CallToolResult(content=content, structured_content=params.arguments["data"])
        case "hang":
            await anyio.sleep_forever()
        case "crash":
            os._exit(1)
    raise MCPError(types.INVALID_PARAMS, "unknown tool")


async def serve_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    server = Server("stock", on_list_tools=list_tools, on_call_tool=call_tool)
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
    else:
        anyio.run(serve_stdio, server)
