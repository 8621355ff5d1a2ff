// The frame of a workbench. A new version loads unseen behind the one that is shown, and takes its place only if that goes well.
import { find, on } from "./dom.js";
import { api, follow, messageOf, refresh, reload } from "./net.js";

/** @typedef {{title: string, entry: string, show: string, live?: number}} Bench */
/** @typedef {{element: HTMLIFrameElement, version: number, files: string, greeted?: boolean, judged?: boolean}} Frame */

const stage = find("#stage", HTMLElement);
const mishap = find("#mishap", HTMLElement);
const { bench: id, session } = stage.dataset;
const system = matchMedia("(prefers-color-scheme: dark)");

/** @type {Bench | undefined} */
let bench;
let ticket = { token: "", files: "" };
/** The one that is shown, and perhaps another on trial. @type {Frame[]} */
let frames = [];

/** @param {unknown} error */
const tell = (error) => void (mishap.textContent = messageOf(error));
const theme = () => document.documentElement.dataset.theme ?? (system.matches ? "dark" : "light");

/** A frame has no origin to name. It can only have gone to another page of this server, which sends no message. @param {Frame} frame @param {object} message */
const post = (frame, message) => frame.element.contentWindow?.postMessage({ theme: theme(), ...message }, "*");

/** @param {Frame[]} kept */
function keep(kept) {
  for (const frame of frames) if (!kept.includes(frame)) frame.element.remove();
  frames = kept;
  if (kept[0]) kept[0].element.inert = false;
}

/** @param {Frame} frame */
const drop = (frame) => keep(frames.filter((other) => other !== frame));

function arrange() {
  if (!bench?.live || !ticket.token) return keep([]);
  const { live: version, entry, title } = bench;
  const { files } = ticket;
  const at = frames.findIndex((frame) => frame.version === version && frame.files === files);
  if (at >= 0) return keep(frames.slice(0, at + 1));

  const element = Object.assign(document.createElement("iframe"), { title, inert: true });
  element.setAttribute("sandbox", "allow-scripts allow-forms");
  element.src = `${files}${version}/${entry.split("/").map(encodeURIComponent).join("/")}`;
  /** @type {Frame} */
  const frame = { element, version, files };
  // Every page says hello, so silence is that of an error, such as a token that expired during a sleep.
  element.onload = () => setTimeout(() => frame.greeted || (drop(frame), keepUp()), 5000);
  keep([...frames.slice(0, 1), frame]);
  stage.append(element);
  mishap.textContent = "";
}

/** @param {Bench} now */
function receive(now) {
  bench = now;
  arrange();
  refresh();
}

async function renew() {
  ticket = /** @type {typeof ticket} */ (await api(`POST /v1/workbenches/${id}/token`, { session, renew: ticket.token }));
  arrange();
}

/** Tells the server how a frame's first page loaded. @param {Frame} frame @param {string} [problem] */
async function judge(frame, problem) {
  frame.judged = true;
  const fair = bench?.show !== "tab" || session; // a tab may well fail for want of its session
  const answer = fair && (await api(`POST /v1/workbenches/${id}/report`, { version: frame.version, problem }).catch(() => {}));
  const now = /** @type {Bench} */ (answer || bench);
  if (!frames.includes(frame)) return;
  if (now.live === frame.version) {
    keep(frames.slice(frames.indexOf(frame)));
    if (problem) tell(`The workbench had an error: ${problem}`);
  } else {
    drop(frame);
    receive(now);
  }
}

// All that a frame says is a stranger's word.
addEventListener("message", async ({ source, data }) => {
  const frame = frames.find(({ element }) => element.contentWindow === source);
  if (!frame) return;
  frame.greeted = true;
  const problem = String(data?.problem).slice(0, 1000) || "an error";
  switch (data?.pawl) {
    case "renew":
      await renew().catch(tell);
    // falls through
    case "hello":
      return post(frame, { answers: data.pawl, token: ticket.token, workbench: id, session, user: document.body.dataset.user });
    case "loaded":
      return frame.judged || judge(frame);
    case "failed":
      return frame.judged ? tell(`The workbench had an error: ${problem}`) : judge(frame, problem);
    case "open":
      if (document.activeElement === frame.element && navigator.userActivation.isActive && /^\w+$/.test(data.session)) location.assign(`/s/${data.session}`);
  }
});

const retheme = () => frames.forEach((frame) => post(frame, {}));
system.addEventListener("change", retheme);
new MutationObserver(retheme).observe(document.documentElement, { attributeFilter: ["data-theme"] });

on("click", "#plate [data-opens]", refresh);

// A token lasts 15 minutes. If a renewal fails, the next does it, or the frame asks for one.
const keepUp = () => renew().catch(() => {});
setInterval(keepUp, 4 * 60_000);
document.addEventListener("visibilitychange", () => document.hidden || keepUp());
await renew().catch(tell);
follow(() => `/workbenches/${id}/follow`, receive, (state) => state === "refused" && reload());
