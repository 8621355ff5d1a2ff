// Zooming and moving a turn's timeline. Styles place each bar from the stretch that is in view.
import { find, isTyping, on } from "./dom.js";
import { refresh } from "./net.js";

/** The stretch in view, in milliseconds of the timeline. With none, it is the whole. @type {{from: number, width: number} | undefined} */
let view;

const timeline = () => find("#timeline", HTMLElement);
const length = () => Math.max(Number(timeline().dataset.length), 1);
const current = () => view ?? { from: 0, width: length() };

/** @param {number} ms @param {number} step */
function label(ms, step) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const seconds = (ms % 60000) / 1000;
  const text = `${seconds.toFixed(Math.max(0, 3 - Math.floor(Math.log10(step))))}s`;
  if (ms < 3600000) return ms < 60000 ? text : `${Math.floor(ms / 60000)}m ${text}`;
  return `${Math.floor(ms / 3600000)}h ${Math.floor((ms % 3600000) / 60000)}m ${step < 60000 ? text : ""}`;
}

function draw() {
  const { from, width } = current();
  const { style, dataset } = timeline();
  style.setProperty("--from", String(from));
  style.setProperty("--width", String(width));

  /** @type {{at: number, left_out: number}[]} */
  const cuts = JSON.parse(dataset.cuts ?? "null") ?? [];
  const axis = find("#axis", HTMLElement);
  const least = (width * 90) / Math.max(axis.clientWidth, 90);
  const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
  const step = steps.find((step) => step >= least) ?? Math.ceil(least / 36e5) * 36e5;
  /** @param {number} at @param {string} className @param {string} textContent */
  const mark = (at, className, textContent) => {
    const span = Object.assign(document.createElement("span"), { className, textContent });
    span.style.setProperty("--at", String(at));
    return span;
  };
  axis.replaceChildren(...cuts.map(({ at }) => mark(at, "cut", "")));
  for (let at = Math.ceil(from / step) * step; at < from + width - least / 2; at += step) {
    axis.append(mark(at, "tick", label(cuts.reduce((ms, cut) => ms + (cut.at < at ? cut.left_out : 0), at), step)));
  }
}

/** @param {number} from @param {number} width */
function show(from, width) {
  width = Math.max(width, 4);
  view = width >= length() ? undefined : { from: Math.min(Math.max(from, 0), length() - width), width };
  draw();
}

/** Keeps in place what is at a share of the width. @param {number} factor */
function zoom(factor, share = 0.5) {
  const { from, width } = current();
  show(from + width * share * (1 - factor), width * factor);
}

/** @param {number} share */
const move = (share) => show(current().from + current().width * share, current().width);

/** @type {Record<string, () => void>} */
const keys = { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: () => show(0, Infinity), ArrowLeft: () => move(-0.2), ArrowRight: () => move(0.2) };

function place() {
  for (const row of timeline().querySelectorAll("details")) {
    row.style.setProperty("--at", row.dataset.from ?? "");
    row.style.setProperty("--to", row.dataset.to ?? "");
  }
  draw();
}

if (document.getElementById("timeline")) place();
document.addEventListener("updated", () => document.getElementById("timeline") && place());
addEventListener("resize", () => document.getElementById("timeline") && draw());
setInterval(() => !document.hidden && document.querySelector("#trace[data-open]") && refresh(), 2000); // steps are no news to the sidebar's socket

on("change", "#view", (form) => form instanceof HTMLFormElement && form.submit());
on("click", "[data-zoom]", (button) => keys[button.dataset.zoom ?? ""]());
on("click", "[data-focus]", (button) => {
  const { from, to } = /** @type {HTMLElement} */ (button.closest("[data-to]")).dataset;
  const width = Number(to) - Number(from);
  show(Number(from) - width / 20, width * 1.1);
});
on("keydown", "#trace", (_, event) => !isTyping(event) && keys[event.key] && (event.preventDefault(), keys[event.key]()));

document.addEventListener("wheel", (event) => {
  const track = event.target instanceof Element && event.target.closest(".track")?.getBoundingClientRect();
  if (track && (event.ctrlKey || event.metaKey)) zoom(Math.exp(Math.max(-50, Math.min(event.deltaY, 50)) / 100), (event.clientX - track.x) / track.width); // or a pinch
  else if (track && Math.abs(event.deltaX) > Math.abs(event.deltaY)) move(event.deltaX / track.width);
  else return;
  event.preventDefault();
}, { passive: false });

on("pointerdown", ".track", (track, down) => {
  let x = down.clientX;
  const dragging = new AbortController();
  const { signal } = dragging;
  addEventListener("pointermove", (event) => {
    move((x - event.clientX) / track.clientWidth);
    x = event.clientX;
  }, { signal });
  addEventListener("click", (event) => Math.abs(x - down.clientX) > 4 && event.preventDefault(), { signal }); // a drag opens no row
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => dragging.abort()), { signal });
});
