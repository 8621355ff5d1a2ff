// A server for the AG-UI scripts, which can be killed and started again on the same port.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { HttpAgent } from "@ag-ui/client";

const token = "token-of-the-agui-tests";

/** @type {import("node:child_process").ChildProcess} */
let child;
let address = "127.0.0.1:0";

// The client only warns of what it has to repair or drop.
console.warn = (...words) => {
  console.error("the client warns:", ...words);
  process.exit(1);
};
process.on("exit", () => child?.kill("SIGKILL"));

export async function start() {
  const started = spawn("pawl", ["serve", "--listen", address, "--permissions", "ask"], {
    env: { ...process.env, PAWL_TOKEN: token },
    stdio: ["ignore", "ignore", "pipe"],
  });
  child = started;
  let said = "";
  address = await new Promise((resolve, reject) => {
    started.on("exit", () => reject(new Error(said)));
    started.stderr.on("data", (chunk) => {
      const found = /listening on http:\/\/(\S+)\n/.exec((said += chunk));
      if (found) resolve(found[1]);
    });
  });
}

/** @param {NodeJS.Signals} signal */
export async function stop(signal) {
  child.kill(signal);
  await once(child, "exit");
}

/** @param {string} threadId */
export function connect(threadId) {
  return new HttpAgent({ url: `http://${address}/agui`, threadId, headers: { Authorization: `Bearer ${token}` } });
}

/**
 * Makes a run, after adding the user's message if there is one, and returns its events.
 * @param {HttpAgent} agent
 * @param {string} text
 * @param {import("@ag-ui/client").RunAgentParameters} parameters
 */
export async function run(agent, text, parameters = {}) {
  if (text) agent.addMessage({ id: crypto.randomUUID(), role: "user", content: text });
  /** @type {any[]} */
  const events = [];
  await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
  return events;
}

/**
 * Returns the client's messages, a line each.
 * @param {HttpAgent} agent
 */
export function lines(agent) {
  return agent.messages.map((m) => {
    const calls = m.role === "assistant" ? (m.toolCalls ?? []).map((c) => c.function.name + c.function.arguments) : [];
    return `${m.role}: ${m.content ?? ""}${calls.join(" ")}`.trim();
  });
}
