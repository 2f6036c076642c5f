// Drives tongs serve --http with a client that would approve its own calls.
// Usage: TOKEN=… node team.mjs sdk|client URL
import assert from "node:assert/strict";
import { connect } from "./connect.mjs";

let asked = false;
const { client, protocol, callTool } = await connect(async () => {
  asked = true;
  return { action: "accept", content: { choice: "once" } };
});

async function call(name, args, options) {
  const result = await callTool({ name, arguments: args }, options);
  console.log(JSON.stringify(result));
  return result;
}

try {
  const { tools } = await client.listTools();
  assert.ok(tools.some((tool) => tool.name === "api_call"));

  let progress = 0;
  const slept = await call("exec", { command: "sleep", args: ["1.5"] }, { onprogress: () => progress++ });
  assert.equal(slept.structuredContent.exit_code, 0);
  assert.ok(progress, "no progress arrived");

  const called = await call("api_call", { service: "api", path: "/me" });
  assert.equal(called.structuredContent.body, "your key is [hidden:local://key]");

  const stopped = await call("api_call", { service: "api", method: "DELETE", path: "/me" });
  assert.equal(stopped.isError, true);
  assert.match(stopped.content[0].text, /`tongs approve \w+`/);
  assert.equal(asked, false, "the client was asked");
} finally {
  await client.close();
}
console.log(`passed on protocol ${protocol}`);
