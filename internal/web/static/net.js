// Talking to the server: the API, parts of pages, and sockets.
import { parse, update } from "./dom.js";

/** A Problem is an answer that was no success. Its status is 0 if there was none. */
export class Problem extends Error {
  /** @param {number} status @param {{detail?: string, code?: string, paths?: string[]}} body */
  constructor(status, body) {
    const detail = body.detail || `the server answered ${status}`;
    super(detail.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()) + (/[.?!]$/.test(detail) ? "" : "."));
    this.status = status;
    this.code = body.code;
    this.paths = body.paths;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Fetches, and throws a Problem unless that succeeds. @param {string} url @param {RequestInit} [init] */
export async function ask(url, init) {
  const response = await fetch(url, init).catch(() => {
    throw new Problem(0, { detail: "the server cannot be reached: try again when it is back" });
  });
  if (response.ok) return response;
  const type = response.headers.get("Content-Type") ?? "";
  throw new Problem(response.status, type.includes("json") ? await response.json() : type.includes("plain") ? { detail: (await response.text()).trim() } : {});
}

/**
 * Makes a request of the public API, such as "POST /v1/sessions", and returns its answer.
 * @param {string} request
 * @param {unknown} [body]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<unknown>}
 */
export async function api(request, body, headers = {}) {
  const [method, url] = request.split(" ");
  const response = await ask(url, { method, headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });
  return response.status === 204 ? undefined : response.json();
}

/** Fetches HTML that the server renders. @param {string} url */
export async function part(url) {
  return parse(await (await ask(url, { headers: { Accept: "text/html" } })).text());
}

/**
 * Wraps work so that one run goes at a time, and all the calls made meanwhile share one more.
 * @param {() => Promise<void>} work
 */
export function oneAtATime(work) {
  let last = Promise.resolve();
  let waiting = false;
  return () => {
    if (!waiting) {
      waiting = true;
      last = last.then(() => {
        waiting = false;
        return work().catch((error) => {
          if (!(error instanceof Problem)) reportError(error); // a server that is away is the banner's to tell of
        });
      });
    }
    return last;
  };
}

let leaving = false;
addEventListener("pageshow", () => (leaving = false));

/** Goes to another page, which no reload of this one may then overtake. @param {string} url */
export function leave(url) {
  leaving = true;
  location.assign(url);
}

/** Reloads once no form waits for its answer. The news that a session is gone, or its user signed out, can come before that. */
export function reload() {
  if (leaving) return;
  if (document.querySelector("form[data-busy]")) setTimeout(reload, 50);
  else location.reload();
}

/** Brings the page up to date. */
export const refresh = oneAtATime(async () => {
  const asked = location.href;
  const fresh = await part(asked).catch((error) => {
    if (error.status === 404 || error.status === 403) reload();
    throw error;
  });
  if (asked !== location.href) return;
  if (!fresh.querySelector("#top") !== !document.querySelector("#top")) return reload(); // signed in or out
  const parts = new DocumentFragment();
  parts.append(...fresh.querySelectorAll("#top, #main"));
  document.body.dataset.title = fresh.querySelector("title")?.textContent ?? "";
  update(parts);
});

/**
 * Keeps a socket open, on which the server sends JSON, until the returned function is called.
 * @template T
 * @param {() => string} path is asked for at each try
 * @param {(message: T) => void} receive
 * @param {(state: "open" | "away" | "refused") => void} [tell]
 */
export function follow(path, receive, tell = () => {}) {
  /** @type {WebSocket | undefined} */
  let socket;
  let timer = 0;
  let tries = 0;
  const stopped = new AbortController();

  const drop = () => {
    clearTimeout(timer);
    if (socket) socket.onmessage = socket.onclose = null;
    socket?.close();
    socket = undefined;
  };
  const lost = () => {
    drop();
    tell("away");
    timer = setTimeout(open, Math.min(200 * 2 ** tries++, 4000));
  };
  const open = () => {
    drop();
    socket = new WebSocket(location.origin.replace("http", "ws") + path());
    timer = setTimeout(lost, 40000); // the server is never silent for so long
    socket.onclose = (event) => (event.code === 4000 ? (stop(), tell("refused")) : lost());
    socket.onmessage = (event) => {
      clearTimeout(timer);
      timer = setTimeout(lost, 40000);
      tries = 0;
      tell("open");
      const message = JSON.parse(event.data);
      if (message !== null) receive(message);
    };
  };
  const stop = () => {
    drop();
    stopped.abort();
  };

  const { signal } = stopped;
  for (const type of ["online", "pageshow", "visibilitychange"]) addEventListener(type, () => socket || open(), { signal });
  addEventListener("pagehide", drop, { signal });
  open();
  return stop;
}
