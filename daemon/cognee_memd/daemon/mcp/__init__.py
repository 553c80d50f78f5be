"""The MCP tools, which the daemon serves to every chat. The first call of one loads them."""
