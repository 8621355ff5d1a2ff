// Forms that call the API. ui/form.go says what their attributes mean.
import { on, toast } from "./dom.js";
import { api, leave, messageOf, refresh } from "./net.js";

/** @typedef {{[name: string]: unknown}} Body */

/** @type {Record<string, (text: string) => unknown>} */
const readers = {
  text: (text) => text,
  number: (text) => (text === "" ? undefined : Number(text)),
  json: (text) => (text.trim() === "" ? undefined : JSON.parse(text)),
  lines: (text) => text.split("\n").map((line) => line.trim()).filter(Boolean),
  some: (text) => (text.trim() === "" ? undefined : readers.lines(text)),
  pairs: (text) => Object.fromEntries([...text.matchAll(/^ *([^=\s][^=\n]*?) *(?:= *(.*))?$/gm)].map(([, name, value = ""]) => [name, value])),
  words: (text) => text.split(/[\s,]+/).filter(Boolean),
  time: (text) => (text === "" ? undefined : new Date(text).toISOString()),
  fragment: () => location.hash.slice(1),
};

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field */
function valueOf(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked;
  if (field instanceof HTMLInputElement && field.type === "radio" && !field.checked) return undefined;
  try {
    return field.dataset.as ? readers[field.dataset.as](field.value) : field.value || undefined;
  } catch (error) {
    field.focus();
    throw new Error(`${field.labels?.[0]?.firstChild?.textContent ?? field.name}: ${messageOf(error)}`);
  }
}

/**
 * Returns what a form would send.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 */
export function bodyOf(form, submitter) {
  /** @type {Body} */
  const body = { ...JSON.parse(form.getAttribute("data-body") ?? "{}"), ...JSON.parse(submitter?.dataset.body ?? "{}") };
  for (const field of form.querySelectorAll("[name]:enabled")) {
    if (!(field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement || field instanceof HTMLSelectElement)) continue;
    const value = valueOf(field);
    if (value === undefined) continue;
    const names = field.name.split(".");
    const last = /** @type {string} */ (names.pop());
    names.reduce((object, name) => /** @type {Body} */ (object[name] ??= {}), body)[last] = value;
  }
  return body;
}

/** Fills in the names in braces. @param {string} pattern @param {(name: string) => unknown} value */
const fill = (pattern, value) => pattern.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(value(name) ?? "")));

/** Shows a problem in a form, or with none takes the last away. @param {HTMLElement} form @param {string} [text] */
export function showProblem(form, text) {
  form.querySelector(":scope > .problem")?.remove();
  if (!text) return;
  if (form.matches(".action") || !form.checkVisibility()) return toast(text, true);
  const problem = Object.assign(document.createElement("p"), { className: "problem notice bad", role: "alert", textContent: text });
  problem.dataset.key = problem.dataset.own = "problem"; // so that it outlasts an update
  form.append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
async function submit(form, submitter) {
  const said = { ...form.dataset, ...submitter?.dataset };
  if (said.confirm && !confirm(said.confirm)) return;
  const body = bodyOf(form, submitter);
  const request = fill(said.api ?? "", (name) => {
    const value = body[name];
    delete body[name];
    return value;
  });
  const answer = /** @type {Body | undefined} */ (await api(request, /^(GET|DELETE)/.test(request) ? undefined : body));
  if (!form.dispatchEvent(new CustomEvent("answered", { detail: answer, bubbles: true, cancelable: true }))) return;
  if (said.then) return leave(fill(said.then, (name) => answer?.[name]));
  if (said.done) toast(said.done);
  form.closest("dialog")?.close();
  form.closest("details.menu")?.removeAttribute("open");
  await refresh();
  HTMLFormElement.prototype.reset.call(form); // to what the server now has
}

on("submit", "form[data-api]", async (form, event) => {
  event.preventDefault();
  if (!(form instanceof HTMLFormElement) || form.hasAttribute("data-busy")) return;
  form.toggleAttribute("data-busy", true);
  showProblem(form);
  await submit(form, event.submitter).catch((error) => showProblem(form, messageOf(error)));
  form.removeAttribute("data-busy");
});

on("click", "[data-opens]", (button) => {
  const dialog = document.getElementById(button.dataset.opens ?? "");
  button.closest("details.menu")?.removeAttribute("open");
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
});
on("click", "[data-closes]", (button) => button.closest("dialog")?.close());
