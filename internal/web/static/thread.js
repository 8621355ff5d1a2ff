// Keeps each thread that can be seen up to date: the conversation, and the children that are opened in it.
import { morph, morphChildren, on, parse, toast, update, updated } from "./dom.js";
import { follow, messageOf, part } from "./net.js";

/** See session/live.go. @typedef {{from?: number, entries?: string, gone?: string[], parts?: string, worked?: boolean}} Patch */

/** @param {HTMLElement} thread @param {Patch} patch */
function apply(thread, patch) {
  const byKey = (/** @type {string | null} */ key) => thread.querySelector(`:scope > [data-key="${key}"]`);
  const entries = parse(patch.entries ?? "");
  if (patch.from) {
    thread.dataset.from = String(patch.from);
    morphChildren(thread, entries);
  } else {
    for (const key of patch.gone ?? []) byKey(key)?.remove();
    for (const entry of [...entries.children]) {
      const known = byKey(entry.getAttribute("data-key"));
      if (known) morph(known, entry);
      else thread.append(entry);
    }
  }
  update(parse(patch.parts ?? ""));
  if (patch.worked) document.dispatchEvent(new Event("worked"));
}

/** @type {Map<HTMLElement, () => void>} */
const following = new Map();

function followVisible() {
  for (const [thread, stop] of following) {
    if (thread.isConnected && !thread.closest("details:not([open])")) continue;
    stop();
    following.delete(thread);
  }
  for (const thread of document.querySelectorAll("[data-thread]")) {
    if (!(thread instanceof HTMLElement) || following.has(thread) || thread.closest("details:not([open])")) continue;
    const nested = thread.closest("details") ? "&nested=1" : "";
    const tell = (/** @type {string} */ state) => {
      if (state === "refused" && nested) thread.textContent = "This server does not have that session.";
    };
    following.set(thread, follow(() => `${thread.dataset.thread}?from=${thread.dataset.from}${nested}`, (patch) => apply(thread, patch), tell));
  }
}
followVisible();
on("toggle", "details", followVisible);
document.addEventListener("updated", followVisible);

on("click", "[data-earlier]:not([data-busy])", async (button) => {
  button.toggleAttribute("data-busy", true);
  try {
    const entries = await part(button.dataset.earlier ?? "");
    // What is being read stays where it is.
    const anchor = button.nextElementSibling ?? button.parentElement?.nextElementSibling;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    const scroller = button.closest(".scroller");
    button.replaceWith(entries);
    scroller?.scrollBy(0, (anchor?.getBoundingClientRect().top ?? 0) - top);
    updated();
  } catch (error) {
    button.removeAttribute("data-busy");
    toast(messageOf(error), true);
  }
});
