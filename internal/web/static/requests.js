// Answering requests by keyboard, and never by accident.
import { isTyping, on } from "./dom.js";

const cards = () => [...document.querySelectorAll(".request")].filter((card) => card instanceof HTMLElement);

// A card that has just come, or moved into another's place, takes no key and no click for a moment. Those were meant for something else.
let order = cards().map((card) => card.dataset.key);
/** The place of the card that was last used. */
let place = -1;

/** @param {HTMLElement} card */
function guard(card) {
  const moment = String(performance.now());
  card.dataset.fresh = moment;
  setTimeout(() => card.dataset.fresh === moment && delete card.dataset.fresh, 500);
}

document.addEventListener("updated", () => {
  const now = cards();
  const left = order.some((key) => !now.some((card) => card.dataset.key === key));
  now.forEach((card, i) => card.dataset.key === order[i] || guard(card));
  if (left && place >= 0 && document.activeElement === document.body) {
    const next = now[Math.min(place, now.length - 1)] ?? document.querySelector("#composer textarea") ?? document.getElementById("main");
    next.focus({ preventScroll: now.length === 0 });
  }
  order = now.map((card) => card.dataset.key);
});
on("focusin", "body *", (element) => (place = cards().findIndex((card) => card.contains(element))));
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof Element && event.target.closest(".request[data-fresh]"))) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

document.addEventListener("keydown", (event) => {
  if (isTyping(event)) return;
  const all = cards();
  const at = all.findIndex((card) => card.contains(document.activeElement));
  const step = { j: 1, k: -1 }[event.key];
  const control = all[at] && /^\w$/.test(event.key) && !event.repeat && all[at].querySelector(`[aria-keyshortcuts="${event.key}"]`);
  if (step && all.length) all[Math.min(Math.max(at + step, 0), all.length - 1)].focus();
  else if (control instanceof HTMLButtonElement) control.click();
  else if (control instanceof HTMLInputElement) control.focus();
  else return;
  event.preventDefault();
});
on("keydown", ".request input", (field, event) => event.key === "Escape" && /** @type {HTMLElement} */ (field.closest(".request")).focus());
