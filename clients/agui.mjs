// Holds a conversation by the official AG-UI client. TestAGUIOfficialClient has the model's side.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { buildResumeArray } from "@ag-ui/client";
import { connect, lines, run, start, stop } from "./agui_server.mjs";

await start();
const agent = connect("thread");
agent.setState({ theme: "sepia" });

// The model's first reply breaks off.
await run(agent, "Hello.", { context: [{ description: "page", value: "checkout" }] });
const expected = ["user: Hello.", "reasoning: A greeting.", "assistant: Thought."];
assert.deepEqual(lines(agent), expected);
assert.equal(agent.state.theme, "sepia");

const tools = [{ name: "paint", description: "Paint the page.", parameters: { type: "object", properties: { colour: { type: "string" } } } }];
const [toolCallId] = (await run(agent, "Paint it.", { tools })).at(-1).outcome.pendingToolCallIds;
assert.deepEqual(agent.state.pawl.tasks, [{ text: "Paint", status: "in_progress" }]);
await stop("SIGKILL");
await start();
agent.addMessage({ id: "painted", role: "tool", toolCallId, content: "The page is teal." });
await run(agent, "", { tools });
expected.push("user: Paint it.", 'assistant: tasks{"tasks":[{"text":"Paint","status":"in_progress"}]}', "tool: [>] Paint");
expected.push('assistant: paint{"colour":"teal"}', "tool: The page is teal.", "assistant: Painted.");
assert.deepEqual(lines(agent), expected);

await run(agent, "Leave a note.");
const [interrupt] = agent.pendingInterrupts;
assert.equal(interrupt.reason, "tool_call");
assert.ok(!existsSync("note"));
await stop("SIGKILL");
await start();

// A page that is loaded afresh gets the thread and its interrupt.
const reloaded = connect("thread");
await run(reloaded, "");
assert.deepEqual(reloaded.pendingInterrupts, [interrupt]);
assert.deepEqual(lines(reloaded), lines(agent));

const payload = { approved: true, editedArgs: { command: "echo edited >>note" } };
const resume = buildResumeArray([interrupt], { [interrupt.id]: { status: "resolved", payload } });
for (const client of [agent, reloaded]) {
  const events = await run(client, "", { resume });
  assert.deepEqual(events.filter((e) => e.type.startsWith("TOOL_CALL")).map((e) => e.type), ["TOOL_CALL_RESULT"]);
  assert.deepEqual(client.pendingInterrupts, []);
  assert.equal(lines(client).at(-1), "assistant: Noted.");
}
assert.equal(readFileSync("note", "utf8"), "edited\n");

// A client that brings only a new message gets the others ahead of it.
const late = connect("thread");
await run(late, "Again.");
assert.deepEqual(lines(late), [...lines(agent), "user: Again.", "assistant: Noted."]);
await stop("SIGTERM");
