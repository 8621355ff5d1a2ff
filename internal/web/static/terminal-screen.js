// Draws a terminal's frames. The server has read the escape codes: all that comes here is text, colours and a cursor.
import { find } from "./dom.js";

/**
 * @typedef {{text: string, cells?: number, fg?: string, bg?: string, style?: string}} Run
 * @typedef {{cols: number, rows: number}} Size
 * @typedef {Size & {x: number, y: number, cursor?: string, title?: string, alternate?: boolean, mouse?: string,
 *   lines?: Record<number, Run[]>, scrolled?: Run[][], kept: number, exit_code?: number}} Frame
 */

/** @param {string} name a number below 256, or #rrggbb */
function colour(name) {
  const n = Number(name);
  if (Number.isNaN(n)) return name;
  if (n < 16) return `var(--c${n})`;
  if (n >= 232) return `rgb(${Array(3).fill(8 + 10 * (n - 232))})`;
  return `rgb(${[36, 6, 1].map((step) => Math.floor((n - 16) / step) % 6).map((level) => level && 55 + 40 * level)})`;
}

/** @param {Run} run */
function nodeOf({ text, cells, fg, bg, style = "" }) {
  if (!cells && !fg && !bg && !style) return text;
  const span = Object.assign(document.createElement("span"), { textContent: text, className: style.replace(/./g, "t$& ") });
  let [ink, paper] = [fg ? colour(fg) : "var(--text)", bg ? colour(bg) : "var(--sunk)"];
  if (style.includes("r")) [ink, paper] = [paper, ink];
  if (style.includes("f")) ink = `color-mix(in srgb, ${ink} 60%, ${paper})`;
  span.style.color = style.includes("h") ? "transparent" : ink;
  if (bg || style.includes("r")) span.style.background = paper;
  if (cells) span.style.width = `${cells}ch`;
  return span;
}

/** @param {Run[]} runs */
function rowOf(runs) {
  const row = document.createElement("div");
  row.append(...(runs.length ? runs.map(nodeOf) : [document.createElement("br")])); // so that a copy has the empty line
  return row;
}

export class Screen {
  glass = find("#glass", HTMLElement);
  #scrollback = find("#scrollback", HTMLElement);
  #rows = find("#rows", HTMLElement);
  #cursor = find("#cursor", HTMLElement);
  #ruler = find("#ruler", HTMLElement);
  /** Whether the view follows the output, as it does until a person scrolls up. */
  #follows = true;
  /** The latest. @type {Frame | undefined} */
  frame;

  constructor() {
    let top = 0;
    this.glass.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.glass;
      this.#follows = scrollHeight - scrollTop - clientHeight < 4 || (this.#follows && scrollTop >= top);
      top = scrollTop;
    });
  }

  /** @param {Frame} frame @param {boolean} whole says that it is the first of its socket */
  draw(frame, whole) {
    this.frame = frame;
    if (whole) this.#scrollback.replaceChildren();
    this.#scrollback.append(...(frame.scrolled ?? []).map(rowOf));
    for (let over = this.#scrollback.childElementCount - frame.kept; over > 0; over--) this.#scrollback.firstChild?.remove();
    this.#scrollback.hidden = Boolean(frame.alternate);

    const rows = this.#rows.children;
    while (rows.length > frame.rows) rows[frame.rows].remove();
    while (rows.length < frame.rows) this.#rows.append(rowOf([]));
    for (const [y, runs] of Object.entries(frame.lines ?? {})) rows[Number(y)].replaceWith(rowOf(runs));

    this.#cursor.style.setProperty("--x", String(frame.x));
    this.#cursor.style.setProperty("--y", String(frame.y));
    if (frame.cursor && frame.exit_code === undefined) this.#cursor.dataset.shape = frame.cursor;
    else delete this.#cursor.dataset.shape;
    this.glass.toggleAttribute("data-mouse", Boolean(frame.mouse));
    if (this.#follows && !document.hidden) this.toEnd();
  }

  toEnd() {
    this.#follows = true;
    this.glass.scrollTop = this.glass.scrollHeight;
  }

  get #cell() {
    const { width, height } = this.#ruler.getBoundingClientRect();
    return { width: width / 10, height };
  }

  /** Returns the size that fits, within the server's limits. @returns {Size} */
  room() {
    const { width, height } = this.#cell;
    return { cols: within(this.glass.clientWidth / width, 10, 500), rows: within(this.glass.clientHeight / height, 2, 200) };
  }

  /** Returns the cell that is nearest to the mouse. @param {MouseEvent} event */
  cellAt(event) {
    const [{ width, height }, { left, top }] = [this.#cell, this.#rows.getBoundingClientRect()];
    const { cols, rows } = this.frame ?? this.room();
    return { x: within((event.clientX - left) / width, 0, cols - 1), y: within((event.clientY - top) / height, 0, rows - 1) };
  }
}

/** @param {number} n @param {number} least @param {number} most */
const within = (n, least, most) => Math.max(least, Math.min(most, Math.floor(n)));
