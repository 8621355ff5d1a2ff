// Finding elements, and bringing them up to date from the server's HTML.

/**
 * The policy of the page lets markup in only through here, and only the server's is passed to it.
 * @type {{createHTML(html: string): string} | undefined}
 */
const policy = Reflect.get(window, "trustedTypes")?.createPolicy("server", { createHTML: (/** @type {string} */ html) => html });

/**
 * Returns an element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Handles an event for all the elements that match a selector, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(type, selector, handle) {
  const listener = (/** @type {DocumentEventMap[K]} */ event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  };
  document.addEventListener(type, listener, type === "toggle"); // which does not bubble
}

/** Reports whether a key is meant for a field or a dialog, and so is no shortcut. @param {KeyboardEvent} event */
export function isTyping(event) {
  const inField = event.target instanceof Element && event.target.closest("input, textarea, select, dialog, [contenteditable]");
  return Boolean(inField) || event.ctrlKey || event.metaKey || event.altKey;
}

/** @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  return template.content;
}

/** Those that modules set, and the server knows nothing of. */
const ownAttributes = ["data-busy", "data-found", "data-fresh", "style"];

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") ?? node.getAttribute("id") : null);

/**
 * Makes an element like another. Focus, selection, what was typed and what was opened all stay.
 * @param {Element} element
 * @param {Element} wanted
 */
export function morph(element, wanted) {
  const kept = wanted.hasAttribute("data-keep");
  const folds = element instanceof HTMLDetailsElement || element instanceof HTMLDialogElement;
  if (kept && !wanted.hasAttribute("data-src")) return;
  for (const name of new Set([...element.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if ((folds && name === "open") || ownAttributes.includes(name) || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  if (!kept && !(element instanceof HTMLTimeElement)) morphChildren(element, wanted);
}

/**
 * @param {Element} parent
 * @param {ParentNode} wanted
 */
export function morphChildren(parent, wanted) {
  const keys = new Set([...wanted.childNodes].map(keyOf));
  /** @type {Map<string | null, ChildNode>} */
  const keyed = new Map();
  for (const child of [...parent.childNodes]) {
    if (keyOf(child) === null) continue;
    if (keys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else if (!(child instanceof Element && child.hasAttribute("data-own"))) child.remove();
  }
  let at = parent.firstChild;
  for (const next of [...wanted.childNodes]) {
    const match = keyOf(next) !== null ? keyed.get(keyOf(next)) : at && keyOf(at) === null ? at : null;
    keyed.delete(keyOf(next));
    if (match?.nodeName !== next.nodeName) {
      parent.insertBefore(next, at);
      continue;
    }
    if (match === at) at = at.nextSibling;
    else parent.insertBefore(match, at);
    if (match instanceof Element && next instanceof Element) morph(match, next);
    else if (match.nodeValue !== next.nodeValue) match.nodeValue = next.nodeValue;
  }
  while (at) {
    const extra = at;
    at = at.nextSibling;
    if (!(extra instanceof Element && extra.hasAttribute("data-own"))) extra.remove();
  }
}

/** Tells the modules that elements have come or changed. They listen for "updated" on the document. */
export function updated() {
  document.dispatchEvent(new Event("updated"));
}

/**
 * Morphs each element at the top of some HTML into the one of the page that has its id.
 * @param {ParentNode} fresh
 */
export function update(fresh) {
  for (const wanted of [...fresh.children]) {
    const element = document.getElementById(wanted.id);
    if (element) morph(element, wanted);
  }
  updated();
}

let toastTimer = 0;

/** Says something for a while. @param {string} text */
export function toast(text, failed = false) {
  const element = find("#toast", HTMLElement);
  element.textContent = text;
  element.className = failed ? "failed" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), failed ? 12000 : 4000);
}
