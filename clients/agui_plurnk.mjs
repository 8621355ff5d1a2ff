// Has the official client, which verifies every frame, speak the plurnk dialect. TestAGUIDialect has the model's side.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { connect, lines, run, start, stop } from "./agui_server.mjs";

await start();
const agent = connect("main");
const plurnk = { workspace: "shop", projectRoot: process.cwd() };
const forwardedProps = { plurnk };

/** @type {(events: any[], name: string) => any} */
const custom = (events, name) => events.findLast((e) => e.name === name).value;

const { toolCallId } = (await run(agent, "Leave a note.", { forwardedProps })).find((e) => e.toolCallName === "request_approval");
await stop("SIGKILL");
await start();
agent.addMessage({ id: "accepted", role: "tool", toolCallId, content: "accept" });
assert.equal(custom(await run(agent, "", { forwardedProps }), "plurnk.terminated").finalStatus, 200);
assert.equal(readFileSync("note", "utf8"), "noted\n");
assert.equal(agent.state.plurnk.workspace.name, "shop");
assert.ok(agent.state.budget.contextTokens > 0);

const before = lines(agent);
assert.deepEqual(before.slice(-2), ["reasoning: It is there.", "assistant: Thought."]);
await run(agent, "Thanks.", { forwardedProps });
assert.deepEqual(lines(agent), [...before, "user: Thanks.", "assistant: Gladly."]);

const action = { kind: "op.parse", text: "<<READ(note)::READ" };
const { result } = custom(await run(agent, "", { forwardedProps: { plurnk: { ...plurnk, action } } }), "plurnk.action.result");
assert.deepEqual(result, { results: [{ status: 200, content: "noted" }] });
await stop("SIGTERM");
