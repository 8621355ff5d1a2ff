// What the composer offers while a person types: slash commands, and models. Each list is fetched when it is first needed.
import { find } from "./dom.js";
import { api } from "./net.js";

/** @typedef {{name: string, description: string, argument_hint?: string}} Command */

/** @param {HTMLElement} form @param {HTMLTextAreaElement} text */
export function suggestCommands(form, text) {
  const list = find("#commands", HTMLElement, form);
  /** @type {Map<string | undefined, Promise<Command[]>>} */
  const known = new Map();
  /** @type {Command[]} */
  let shown = [];
  let chosen = 0;

  const draw = () => {
    list.hidden = !shown.length;
    list.replaceChildren(
      ...shown.map((command, i) => {
        const item = Object.assign(document.createElement("li"), { id: `command-${i}`, role: "option", ariaSelected: String(i === chosen) });
        const name = Object.assign(document.createElement("code"), { textContent: `/${command.name} ${command.argument_hint ?? ""}` });
        item.append(name, command.description);
        item.addEventListener("pointerdown", (event) => (event.preventDefault(), take(command)));
        return item;
      }),
    );
    if (shown.length) text.setAttribute("aria-activedescendant", `command-${chosen}`);
    else text.removeAttribute("aria-activedescendant");
  };
  const hide = () => ((shown = []), draw());
  const take = (/** @type {Command} */ command) => {
    text.value = `/${command.name} `;
    text.dispatchEvent(new Event("input"));
  };

  text.addEventListener("input", async () => {
    if (!/^\/\S*$/.test(text.value)) return hide();
    const { outlook } = form.dataset;
    if (!known.has(outlook)) known.set(outlook, api(`GET ${outlook}`).then((o) => /** @type {{commands?: Command[]}} */ (o).commands ?? [], () => []));
    shown = ((await known.get(outlook)) ?? []).filter((command) => `/${command.name}`.startsWith(text.value)).slice(0, 8);
    chosen = 0;
    draw();
  });
  text.addEventListener("blur", hide);
  text.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    if (!shown.length) return;
    else if (step !== undefined) (chosen = (chosen + step) % shown.length), draw();
    else if (event.key === "Tab" || event.key === "Enter") take(shown[chosen]);
    else if (event.key === "Escape") hide();
    else return;
    event.preventDefault();
  });
}

/** @param {HTMLInputElement} field */
export function suggestModels(field) {
  let was = "";
  /** @type {Set<string> | undefined} */
  let models;
  field.addEventListener("focus", () => {
    // A browser lists only what matches the text.
    field.placeholder = (was = field.value) || field.placeholder;
    field.value = "";
    if (models) return;
    const all = (models = new Set());
    const provider = field.defaultValue.split("/")[0];
    for (const path of [provider && `/v1/providers/${encodeURIComponent(provider)}/models`, "/v1/models?ready=true&limit=500"].filter(Boolean)) {
      api(`GET ${path}`).then(
        (page) => {
          for (const { id } of /** @type {{items: {id: string}[]}} */ (page).items) all.add(id);
          field.list?.replaceChildren(...[...all].map((id) => new Option(id)));
        },
        () => {}, // any name can still be typed
      );
    }
  });
  field.addEventListener("blur", () => (field.value ||= was));
  field.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), field.blur()));
}
