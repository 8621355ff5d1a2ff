// Drives "pawl acp" with the official client: a turn with an approval, and then a load in another process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const { agent, client } = acp.methods;
const cwd = process.cwd();
const file = `${cwd}/note.txt`;

// The client drops a message that does not fit the schema, and only logs that.
console.error = console.warn = (...words) => {
  console.log(...words);
  process.exit(1);
};

/**
 * Starts Pawl, lets work drive it, and returns the updates that it sent.
 * @param {(pawl: acp.ClientContext) => Promise<void>} work
 */
async function withPawl(work) {
  const child = spawn("pawl", ["acp", "--permissions", "ask"], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const output = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(child.stdout));
  /** @type {acp.SessionUpdate[]} */
  const updates = [];
  await acp
    .client({ name: "test" })
    .onNotification(client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(client.session.requestPermission, ({ params }) => {
      assert.ok(!existsSync(file), "the file was written before it was allowed");
      assert.deepEqual(params.toolCall.content?.[0], { type: "diff", path: file, newText: "hello\n" });
      const allow = params.options.find((option) => option.kind === "allow_once");
      assert.ok(allow);
      return { outcome: { outcome: "selected", optionId: allow.optionId } };
    })
    .onRequest(client.elicitation.create, ({ params }) => {
      assert.match(params.message, /Which colour\?/);
      return { action: "accept", content: { answer: "teal" } };
    })
    .connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), output), async (pawl) => {
      const hello = await pawl.request(agent.initialize, {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: { elicitation: { form: {} }, session: { notices: {} } },
      });
      assert.equal(hello.protocolVersion, acp.PROTOCOL_VERSION);
      assert.ok(hello.agentCapabilities?.loadSession);
      await work(pawl);
    });
  child.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  return updates;
}

/**
 * @param {acp.SessionUpdate[]} updates
 * @param {"user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk"} kind
 */
function textOf(updates, kind) {
  return updates.map((u) => (u.sessionUpdate === kind && u.content.type === "text" ? u.content.text : "")).join("");
}

let sessionId = "";
const live = await withPawl(async (pawl) => {
  const session = await pawl.request(agent.session.new, { cwd, mcpServers: [] });
  assert.equal(session.modes?.currentModeId, "ask");
  sessionId = session.sessionId;
  const done = await pawl.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text: "Leave a note." }] });
  assert.equal(done.stopReason, "end_turn");
  await pawl.request(agent.session.setMode, { sessionId, modeId: "plan" });
});
assert.equal(readFileSync(file, "utf8"), "hello\n");
for (const kind of ["available_commands_update", "notice", "usage_update"]) {
  assert.ok(live.some((u) => u.sessionUpdate === kind), `no ${kind} came`);
}
const plan = live.find((u) => u.sessionUpdate === "plan");
assert.deepEqual(plan?.entries, [{ content: "write", status: "in_progress", priority: "medium" }]);

const replayed = await withPawl(async (pawl) => {
  const { sessions } = await pawl.request(agent.session.list, { cwd });
  assert.deepEqual(sessions.map((s) => s.sessionId), [sessionId]);
  const loaded = await pawl.request(agent.session.load, { sessionId, cwd, mcpServers: [] });
  assert.equal(loaded.modes?.currentModeId, "plan");
  await pawl.request(agent.session.close, { sessionId });
});
assert.equal(textOf(replayed, "user_message_chunk"), "Leave a note.");
for (const updates of [live, replayed]) {
  assert.equal(textOf(updates, "agent_thought_chunk"), "All done?");
  assert.equal(textOf(updates, "agent_message_chunk"), "Thought.");
  assert.equal(updates.filter((u) => u.sessionUpdate === "tool_call_update" && u.status === "completed").length, 3);
}
