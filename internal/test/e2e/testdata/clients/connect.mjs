// Connects one of the official TypeScript MCP clients to tongs serve, as a script's
// arguments say: sdk|client PATH-OF-TONGS|URL. For a URL, the token is in $TOKEN.
const [name, command] = process.argv.slice(2);
const info = { name: "drive", version: "1" };
const server = { command, args: ["serve"], env: process.env };
const remote = /^https?:/.test(command) && [new URL(command), { requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } } }];

const clients = {
  async sdk(options, elicit) {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
    const client = new Client(info, options);
    if (elicit) client.setRequestHandler(ElicitRequestSchema, elicit);
    const transport = remote ? new StreamableHTTPClientTransport(...remote) : new StdioClientTransport(server);
    transport.setProtocolVersion ??= (version) => (transport.protocolVersion = version); // this client tells only its transport
    await client.connect(transport);
    return { client, protocol: transport.protocolVersion, callTool: (params, options) => client.callTool(params, undefined, options) };
  },
  async client(options, elicit) {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    const client = new Client(info, { ...options, versionNegotiation: { mode: "auto" } });
    if (elicit) client.setRequestHandler("elicitation/create", elicit);
    await client.connect(remote ? new StreamableHTTPClientTransport(...remote) : new StdioClientTransport(server));
    const protocol = client.getNegotiatedProtocolVersion();
    return { client, protocol, callTool: (params, options) => client.callTool(params, options) };
  },
};

// connect returns the client, the negotiated version and a way to call a tool.
export const connect = (elicit) => clients[name](elicit ? { capabilities: { elicitation: { form: {} } } } : {}, elicit);
