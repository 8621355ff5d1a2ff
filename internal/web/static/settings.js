// What the pages of settings do beyond their forms. settings/parts.go says what the attributes mean.
import { find, on } from "./dom.js";
import { showProblem } from "./forms.js";
import { api, messageOf, refresh } from "./net.js";
import "./settings-chat.js";
import { adviceOn } from "./start-advice.js";

/**
 * Makes an element. Characters that could disguise their neighbours are spelt out, as the server does.
 * @param {string} tag @param {string} className @param {(string | Node)[]} children
 */
function make(tag, className, ...children) {
  const visible = (/** @type {string} */ text) => text.replace(/[^\P{C}\n\t]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return element;
}

/** @param {string} tone @param {string} title */
const notice = (tone, title, text = "") => make("div", `notice verbatim ${tone}`, make("strong", "", title), text && ` ${text}`);

/** @typedef {{kind: string, name: string, runs?: string}} Part */

/** The ways to show an answer. One that returns nothing leaves it to the form. */
const ways = {
  /** @param {import("./start-advice.js").Trial} t */
  provider: (t) => (t.ok ? notice("good", "It works.", `It answered in ${t.latency_ms} ms.`) : notice("bad", "It failed.", adviceOn(t))),
  /** @param {{delivered: boolean, status?: number, error?: string}} t */
  webhook: (t) => (t.delivered ? notice("good", "Delivered.", `It answered ${t.status}.`) : notice("bad", "Not delivered.", t.error)),
  /** @param {{ok: boolean, detail: string}} t */
  chat: (t) => (t.ok ? notice("good", "It works.", t.detail) : notice("bad", "It did not work.", t.detail)),
  /** @param {{state: string, error?: string, tools?: string[]}} t */
  server: (t) => (t.state === "connected" ? notice("good", "Connected.", `Tools: ${t.tools?.join(", ") ?? "none"}.`) : notice("bad", "Not connected.", t.error)),
  /** @param {{decision: "allow" | "ask" | "deny", by: string, reason?: string, remember?: string[]}} v */
  verdict(v) {
    const [tone, title] = { allow: ["good", "It runs"], ask: ["wait", "It waits for a person"], deny: ["bad", "It is denied"] }[v.decision];
    const why = v.reason?.includes("the rule ") ? v.reason : `By ${v.by}. ${v.reason ?? ""}`;
    return notice(tone, `${title}.`, why + (v.remember ? `\nTo allow it for good: ${v.remember.join(", ")}` : ""));
  },
  /** @param {{id: string, status: string, version?: string, description?: string, parts?: Part[], problems?: string[]}} p */
  plugin(p) {
    if (p.status !== "not_installed") return undefined;
    const row = (/** @type {Part} */ part) =>
      make("li", "", make("div", "grow", make("div", "row", part.name, make("span", "badge", part.kind)), make("div", "detail", part.runs ? make("code", "", part.runs) : "")));
    const outside = p.parts?.some((part) => part.kind === "hook" || part.kind === "server");
    return make("div", "card stack",
      make("div", "", make("strong", "", `${p.id} ${p.version ?? ""}`), make("p", "muted small", p.description ?? "")),
      make("ul", "items", ...(p.parts ?? []).map(row)),
      ...(p.problems ?? []).map((problem) => notice("wait", "Left out:", problem)),
      outside ? notice("wait", "Its hooks and servers will run outside the sandbox,", "with the rights of the server's user.") : "");
  },
  /** @param {{token?: string, secret?: string, code?: string}} made */
  once(made) {
    const dialog = find("#once", HTMLDialogElement);
    const code = find("code", HTMLElement, dialog);
    code.textContent = made.token ?? made.secret ?? made.code ?? "";
    dialog.addEventListener("close", () => code.replaceChildren(), { once: true });
    document.querySelector("dialog[open]")?.closest("dialog")?.close(); // first, or it would take the focus back
    dialog.showModal();
    return undefined;
  },
};

/** @param {Element} inside */
const resultOf = (inside) => inside.closest("li, form:not(.action)")?.querySelector("output");

document.addEventListener("answered", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && event instanceof CustomEvent && form.dataset.shows)) return;
  const shown = ways[/** @type {keyof typeof ways} */ (form.dataset.shows)](event.detail);
  if (!shown) return;
  event.preventDefault();
  resultOf(form)?.replaceChildren(shown);
  resultOf(form)?.scrollIntoView({ block: "nearest" });
  if (form.matches(".action")) refresh(); // a test may have changed its row
});

// A result is of what the form held when it was sent.
on("input", "form[data-shows]", (form) => resultOf(form)?.replaceChildren());
on("submit", "form[data-shows]", (form) => resultOf(form)?.replaceChildren());

on("click", "[data-detect]", async (button) => {
  const form = button.closest("form");
  if (!form) return;
  const address = find("[name=base_url]", HTMLInputElement, form);
  if (!address.reportValidity()) return;
  showProblem(form);
  form.toggleAttribute("data-busy", true);
  try {
    const asked = { base_url: address.value, api_key: find("[name='credential.api_key']", HTMLInputElement, form).value };
    const [found] = /** @type {{items: {api: string, base_url: string}[]}} */ (await api("POST /v1/endpoints/detect", asked)).items;
    const format = find("[name=api]", HTMLSelectElement, form);
    [address.value, format.value] = [found.base_url, found.api];
    resultOf(form)?.replaceChildren(notice("good", `It speaks ${format.selectedOptions[0].text}.`));
  } catch (error) {
    resultOf(form)?.replaceChildren(notice("bad", "Nothing was found.", messageOf(error)));
  }
  form.removeAttribute("data-busy");
});

on("input", "[data-taken]", (field) => {
  if (!(field instanceof HTMLInputElement)) return;
  const taken = field.value !== "" && field.dataset.taken?.split(" ").includes(field.value.toLowerCase());
  field.setCustomValidity(taken ? "That name is taken: choose another, or edit the one that has it." : "");
});

// A field that is wrong cannot say so from inside a fold.
document.addEventListener("invalid", ({ target }) => target instanceof Element && target.closest("details")?.setAttribute("open", ""), true);

function showCases() {
  for (const fields of document.querySelectorAll("fieldset")) {
    const [id, value] = fields.dataset.case?.split("=") ?? [];
    if (id) fields.hidden = fields.disabled = find(`[data-choice=${id}]`, HTMLSelectElement).value !== value;
  }
}

let timer = 0;

function settle() {
  showCases();
  clearInterval(timer);
  const soon = document.querySelector("[data-soon]")?.getAttribute("data-soon");
  if (soon) timer = setInterval(refresh, Number(soon) * 1000); // so that a fetch which fails is not the last
}

settle();
document.addEventListener("updated", settle);
addEventListener("pageshow", showCases); // a browser brings back what was chosen
on("change", "[data-choice]", showCases);
on("reset", "form", () => setTimeout(showCases));
for (const field of document.querySelectorAll("input[data-zone]")) {
  if (field instanceof HTMLInputElement) field.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}
