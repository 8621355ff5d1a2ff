// What a workbench's pages know of Pawl: import * as pawl from "./_pawl/pawl.js".

/** @typedef {{token: string, workbench: string, session: string, user: string, theme: "light" | "dark"}} Context */
/** @typedef {{id: string, session: string, seq: number, status: string, text?: string, reason?: string}} Turn */

/**
 * The app around the frame holds the viewer's sign-in, and so is who gets the token.
 * @param {"hello" | "renew"} what
 * @returns {Promise<Context>}
 */
const request = (what) => new Promise((resolve) => {
  addEventListener("message", function hear({ source, data }) {
    if (source !== parent || data?.answers !== what) return;
    removeEventListener("message", hear);
    resolve(data);
  });
  parent.postMessage({ pawl: what }, "*");
});

let context = await request("hello");

/** The viewer's name. */
export const user = context.user;
/** The session that the page is a tab of, or "". It can be read, and not prompted. */
export const session = context.session;
/** Returns "light" or "dark". The root element has it as data-theme. */
export const theme = () => document.documentElement.dataset.theme ?? context.theme;

/** A refusal, by the API or by one of the workbench's routes. */
export class Problem extends Error {
  /** @param {number} status @param {any} body */
  constructor(status, body) {
    super(body?.detail ?? body?.error ?? `status ${status}`);
    this.status = status;
    this.body = body;
  }
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * What is safe to repeat is repeated for a while, as when the server restarts.
 * @param {string} method @param {string} path @param {unknown} [body] @param {Record<string, string>} [headers]
 */
async function send(method, path, body, headers = {}) {
  const repeatable = method === "GET" || "Idempotency-Key" in headers;
  for (let tries = 1, renewed = false; ; tries++) {
    const last = !repeatable || tries > 30;
    const response = await fetch(path, {
      method,
      headers: { ...headers, Authorization: `Bearer ${context.token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    }).catch((error) => { if (last) throw error; });
    if (response?.ok) return response;
    if (response?.status === 401 && !renewed) {
      [context, renewed] = [await request("renew"), true];
    } else if (response && (last || ![502, 503].includes(response.status))) {
      throw new Problem(response.status, await response.json().catch(() => null));
    } else {
      await pause(1000);
    }
  }
}

/**
 * Calls the API with the workbench's token, and returns the answer's JSON.
 * @param {string} method @param {string} path @param {unknown} [body]
 */
export async function api(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? undefined : response.json();
}

const own = `/v1/workbenches/${context.workbench}`;
/** @param {string} key */
const pathOf = (key) => `${own}/state/${encodeURIComponent(key)}`;
/** @param {string} prefix @returns {Promise<{id: string, value: any, revision: number}[]>} */
const stored = async (prefix) => (await api("GET", `${own}/state?prefix=${encodeURIComponent(prefix)}`)).items;
/** @param {string} key */
const find = async (key) => (await stored(key)).find(({ id }) => id === key);

/** JSON values by key, which all viewers and all versions share. */
export const state = {
  /** @param {string} key */
  get: async (key) => (await find(key))?.value,
  /** Returns a Map of the keys that have a prefix, in order. */
  list: async (prefix = "") => new Map((await stored(prefix)).map(({ id, value }) => [id, value])),
  /** Replaces whatever is there. @param {string} key @param {unknown} value */
  put: async (key, value) => void (await api("PUT", pathOf(key), { value })),
  /** @param {string} key */
  delete: (key) => api("DELETE", pathOf(key)),
  /**
   * Stores and returns what change makes of a value; undefined stores nothing. If another writer gets in first, change is called again.
   * @param {string} key @param {(value: any) => any} change
   */
  async update(key, change) {
    for (;;) {
      const old = await find(key);
      const value = await change(old?.value);
      try {
        if (value !== undefined) await api("PUT", pathOf(key), { value, revision: old?.revision ?? 0 });
        return value;
      } catch (error) {
        if (!(error instanceof Problem && error.body?.code === "stale")) throw error;
      }
    }
  },
};

/** Makes a session of the workbench's agent, and returns its id. @returns {Promise<string>} */
export const start = async (title = "") => (await api("POST", "/v1/sessions", { title })).id;

/**
 * Queues a turn in a session that the workbench started.
 * @param {string} id @param {string} text @param {{schema?: object, context?: string}} [more]
 * @returns {Promise<Turn>}
 */
export async function prompt(id, text, more = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return (await send("POST", `/v1/sessions/${id}/turns`, { ...more, prompt: text }, { "Idempotency-Key": key })).json();
}

/** A browser gives a host six connections, so turns beyond these are polled. */
let spareStreams = 3;

/**
 * Returns a turn once it is completed, failed or cancelled. Until then it tells show of its status and its text so far.
 * @param {{session: string, id: string}} turn @param {(turn: Turn) => void} [show]
 * @returns {Promise<Turn>}
 */
export async function follow({ session, id }, show = () => {}) {
  for (;;) {
    /** @type {Turn} */
    const turn = await api("GET", `/v1/sessions/${session}/turns/${id}`);
    show({ ...turn });
    if (["completed", "failed", "cancelled"].includes(turn.status)) return turn;
    if (spareStreams === 0 || !(await stream(turn, show))) await pause(1500);
  }
}

/** Reports whether it saw the turn end. @param {Turn} turn @param {(turn: Turn) => void} show */
async function stream(turn, show) {
  /** @type {Record<string, string>} */
  const statuses = { "turn.started": "running", "turn.resumed": "running", "turn.waiting": "waiting", "turn.paused": "paused" };
  spareStreams--;
  try {
    for await (const { type, turn: of, data } of events(turn.session, turn.seq)) {
      if (of !== turn.id) continue;
      if (type === "turn.finished") return true;
      if (type === "step.started") turn.text = "";
      if (type === "text.delta") turn.text += data.text;
      turn.status = statuses[type] ?? turn.status;
      show({ ...turn });
    }
    return false;
  } finally {
    spareStreams++;
  }
}

/** Yields a session's events after a seq, until the connection ends. @param {string} id */
export async function* events(id, after = 0) {
  const { body } = await send("GET", `/v1/sessions/${id}/events?after=${after}`);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = "", chunk; (chunk = await reader.read().then(({ value }) => value, () => undefined)) !== undefined; ) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Calls one of the workbench's own routes, and returns the answer's body. @param {string} method @param {string} path @param {unknown} [body] */
export async function route(method, path, body) {
  const answer = await api("POST", `${own}/call`, { method, path, body });
  if (answer.status >= 400) throw new Problem(answer.status, answer.body);
  return answer.body;
}

/** Takes the viewer to a session in the app, where they can approve its calls. It works only from a click. @param {string} id */
export const open = (id) => parent.postMessage({ pawl: "open", session: id }, "*");
