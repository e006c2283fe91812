// Makes the calls that its argument lists with an official client, and prints what happened.
const { library, url, command, calls } = JSON.parse(process.argv[1]);
const modules = {
  sdk: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js"],
  client: ["client", "client/stdio"],
}[library];
const mcp = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

const transport = url
  ? new mcp.StreamableHTTPClientTransport(new URL(url))
  : new mcp.StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env });
const client = new mcp.Client(
  { name: "test", version: "0" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
);

let call;
client.setRequestHandler(library === "sdk" ? mcp.ElicitRequestSchema : "elicitation/create", ({ params }) => {
  call.questions = [...(call.questions ?? []), params.message];
  const filled = Object.keys(params.requestedSchema.properties).map((name) => [name, "looks right"]);
  return call.answer === "accept" ? { action: "accept", content: Object.fromEntries(filled) } : { action: call.answer };
});

// The older library tells only its transport which version it agreed on.
let protocol;
const setProtocolVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (version) => {
  protocol = version;
  setProtocolVersion?.(version);
};

await client.connect(transport);
// Once the tools are listed, the client checks each result against its schema.
const { tools } = await client.listTools();
for (call of calls) {
  call.result = await client.callTool({ name: call.name, arguments: call.arguments ?? {} });
}
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion?.() ?? protocol, tools, calls }));
await client.close();
