// The page of a conversation: scrolling, what can be done to a message, and the panels.
import { offer } from "./composer.js";
import { find, on, toast, updated } from "./dom.js";
import { saveFiles, saveText } from "./draft.js";
import { api, messageOf } from "./net.js";
import "./requests.js";
import "./thread.js";
import { written } from "./written.js";

const session = find("#talk", HTMLElement).dataset.session ?? "";
const scroller = find(".scroller", HTMLElement);
const thread = find(".thread", HTMLElement);
const toEnd = find("#to-end", HTMLButtonElement);

// The end stays in view until the person leaves it.
let pinned = true;
let lastTop = 0;
const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
function pin(to = true) {
  if ((toEnd.hidden = pinned = to)) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}
const sizes = new ResizeObserver(() => pin(pinned || atEnd()));
for (const element of [scroller, find(".column", HTMLElement, scroller)]) sizes.observe(element);
scroller.addEventListener("scroll", () => {
  pin(atEnd() || (pinned && scroller.scrollTop >= lastTop));
  const earlier = thread.querySelector(":scope > .earlier > [data-earlier]");
  if (!pinned && scroller.scrollTop < 600 && earlier instanceof HTMLElement) earlier.click();
});
on("click", ".thread summary", () => (pinned = false)); // what opens must not push its row away
toEnd.addEventListener("click", () => pin());
document.addEventListener("sent", () => pin());

const at = Number(new URLSearchParams(location.search).get("at"));
const found = at && [...thread.querySelectorAll(":scope > [data-seq]")].findLast((entry) => Number(entry.getAttribute("data-seq")) <= at);
pin(!found);
if (found) {
  found.toggleAttribute("data-found", true);
  found.scrollIntoView({ block: "center" });
  history.replaceState(null, "", location.pathname);
}

/** Returns the whole of a turn's prompt, of which the page may show only the start. @param {string | undefined} turn */
async function promptOf(turn) {
  const { prompt } = /** @type {{prompt: string}} */ (await api(`GET /v1/sessions/${session}/turns/${turn}`));
  return written(session, turn, prompt);
}

on("click", "[data-fork]", async (button) => {
  const message = /** @type {HTMLElement} */ (button.closest("[data-seq]"));
  try {
    // A fork from a prompt begins just before it, with the prompt ready to be changed.
    const steering = message.matches(".steering") ? find(".verbatim", HTMLElement, message).innerText : "";
    const { text, files } = message.matches(".prompt:not(.steering)") ? await promptOf(message.dataset.turn) : { text: steering, files: [] };
    const { id } = /** @type {{id: string}} */ (await api(`POST /v1/sessions/${session}/fork`, { at: Number(button.dataset.fork) }));
    saveText(id, text);
    await saveFiles(id, files);
    location.assign(`/s/${id}`);
  } catch (error) {
    toast(messageOf(error), true);
  }
});

const rewinding = find("#rewinding", HTMLFormElement);
const rewound = find("[name=turn]", HTMLInputElement, rewinding);
on("click", "[data-rewind]", (button) => {
  rewinding.reset();
  rewound.value = button.closest("[data-turn]")?.getAttribute("data-turn") ?? "";
  find("#rewind", HTMLDialogElement).showModal();
});
rewinding.addEventListener("answered", (event) => {
  const { restored = [], left = [], gaps } = /** @type {CustomEvent<{restored?: string[], left?: string[], gaps: number}>} */ (event).detail;
  if (left.length || gaps) toast(`Files restored: ${restored.length}. Left as they are: ${left.join(", ") || "none"}. Calls with no checkpoint: ${gaps}.`, true);
  if (!find("[name=keep_conversation]", HTMLInputElement, rewinding).checked) promptOf(rewound.value).then(offer, reportError);
});

const picture = find("#picture", HTMLDialogElement);
on("click", "[data-enlarge]", (button) => {
  picture.replaceChildren(find("img", HTMLImageElement, button).cloneNode());
  picture.showModal();
});
picture.addEventListener("click", () => picture.close());

const panel = find("#panel", HTMLElement);
const opener = find("#panels", HTMLButtonElement);
let fetchedAt = 0;
let due = 0;
function refetchPanels() {
  due ||= setTimeout(() => {
    [due, fetchedAt] = [0, Date.now()];
    for (const body of panel.querySelectorAll(":scope > details > [data-src]")) {
      body.setAttribute("data-src", `${body.getAttribute("data-src")?.split("?")[0]}?v=${fetchedAt}`);
    }
    updated();
  }, Math.max(0, fetchedAt + 1500 - Date.now())); // a delay is cut to 32 bits, so one far in the past may be days ahead
}
/** @param {boolean} open */
function showPanel(open) {
  panel.hidden = !open;
  opener.ariaPressed = String(open);
  updated();
}
opener.addEventListener("click", () => {
  showPanel(Boolean(panel.hidden));
  localStorage.setItem("panel", panel.hidden ? "" : "open");
});
if (localStorage.getItem("panel") && matchMedia("(min-width: 70rem)").matches) showPanel(true);
document.addEventListener("worked", refetchPanels);
panel.addEventListener("answered", refetchPanels);
setInterval(() => {
  const jobs = panel.querySelector("[data-panel=jobs] > [data-src]:has(.job)");
  if (!jobs?.checkVisibility() || document.hidden) return;
  jobs.setAttribute("data-src", `${jobs.getAttribute("data-src")?.split("?")[0]}?v=${Date.now()}`); // a job's output makes no event
  updated();
}, 2000);
