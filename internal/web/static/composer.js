// Writing to a session: a prompt, steering or a follow-up, and the choices that go with them.
import { Attachments } from "./attachments.js";
import { find, on, toast } from "./dom.js";
import { loadText, nameOf, saveText } from "./draft.js";
import { showProblem } from "./forms.js";
import { Problem, api, messageOf, refresh } from "./net.js";
import { suggestCommands, suggestModels } from "./suggest.js";
import { written } from "./written.js";

const form = find("#composer", HTMLFormElement);
const text = find("textarea", HTMLTextAreaElement, form);
const goal = find("#goal", HTMLInputElement, form);
const session = form.dataset.session ?? "";
const touch = matchMedia("(pointer: coarse)").matches;
const isBusy = () => Boolean(document.querySelector("#dock[data-open]"));

let key = "";
const changed = (/** @type {string | undefined} */ problem = undefined) => {
  key = saveText(session, text.value);
  showProblem(form, problem);
};
const attachments = new Attachments(form, session, changed);

function restore() {
  const draft = loadText(session);
  text.value = draft?.text ?? "";
  key = draft?.key ?? "";
}
if (text.value) changed(); // typed before this ran
else restore();
addEventListener("storage", (event) => event.key === nameOf(session) && restore()); // another tab's typing
text.addEventListener("input", () => changed());
if (!touch && !document.querySelector(".request")) text.focus({ preventScroll: true });
suggestCommands(form, text);
suggestModels(find("[name=model]", HTMLInputElement, form));

/** Puts a message before what is being written. @param {import("./written.js").Written} more */
export function offer(more) {
  if (more.files.length) attachments.set([...more.files, ...attachments.files]);
  text.value = [more.text, text.value].filter(Boolean).join("\n\n");
  changed();
  text.focus();
}

/** @returns {NodeListOf<HTMLInputElement | HTMLSelectElement>} */
const choices = () => form.querySelectorAll("#choices [name]");

/** @param {HTMLInputElement | HTMLSelectElement} field */
export const original = (field) => (field instanceof HTMLInputElement ? field.defaultValue : [...field.options].find((o) => o.defaultSelected)?.value ?? "");

/** The session that was made for a first prompt which was then refused, and what it was made with. */
let made = { id: "", wish: "" };

/** Asks only for what the person has changed, so that the rest follows the agent and the server. @param {string} draft is its key */
async function create(draft) {
  /** @type {{[name: string]: string | boolean}} */
  const wish = {};
  for (const field of choices()) if (field.value !== original(field)) wish[field.name] = field.value;
  if (wish.sandbox) wish.network = find("[name=network]", HTMLSelectElement, form).value; // or it might get another than is shown
  for (const [name, value] of new FormData(form)) if (value && form.querySelector(`#where [name=${name}]`)) wish[name] = name === "worktree" || String(value);
  // If the answer to this draft was lost before a reload, its session may be at work already.
  const [sent, id] = JSON.parse(sessionStorage.getItem("made") ?? "[]");
  if (!made.id && sent === draft + JSON.stringify(wish)) return /** @type {string} */ (id);
  if (made.wish !== JSON.stringify(wish)) {
    if (made.id) await api(`DELETE /v1/sessions/${made.id}`).catch(() => {}); // or it stays, empty
    made = { id: "", wish: "" };
    made = { id: /** @type {{id: string}} */ (await api("POST /v1/sessions", wish)).id, wish: JSON.stringify(wish) };
  }
  sessionStorage.setItem("made", JSON.stringify([draft + made.wish, made.id]));
  return made.id;
}

/** Reports whether the turn took it: one may end at any moment. @param {string} message @param {Record<string, string>} headers */
async function steer(message, headers) {
  try {
    await api(`POST /v1/sessions/${session}/steer`, { text: message }, headers);
    return true;
  } catch (error) {
    if (error instanceof Problem && error.code === "no_turn") return false;
    throw error;
  }
}

/** @param {boolean} queue */
async function send(queue) {
  const [typed, files] = [text.value, attachments.files];
  if (!typed.trim() && !files.length) return text.focus();
  const once = { "Idempotency-Key": (key ||= saveText(session, typed)) };
  const id = session || (await create(key));
  // Only a turn of its own can have files, or be a goal.
  if (queue || !isBusy() || files.length || goal.checked || !(await steer(typed, once))) {
    const prompt = { prompt: typed.trim() ? typed : "See the attached.", attachments: await attachments.encoded(), goal: goal.checked };
    await api(`POST /v1/sessions/${id}/turns`, prompt, once);
  }
  if (text.value.startsWith(typed)) text.value = text.value.slice(typed.length); // what was typed meanwhile stays
  goal.checked = false;
  changed();
  await attachments.set(attachments.files.filter((file) => !files.includes(file)));
  if (session) document.dispatchEvent(new Event("sent"));
  else location.assign(`/s/${id}`);
}

/** Changes of the session's choices that a prompt must not overtake. */
let choosing = Promise.resolve();

/** @param {boolean} queue */
async function submit(queue) {
  if (form.hasAttribute("data-busy")) return;
  form.toggleAttribute("data-busy", true);
  await choosing;
  await send(queue).catch((error) => showProblem(form, messageOf(error)));
  form.removeAttribute("data-busy");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(event.submitter?.id === "queue");
});
text.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing) return;
  const last = [...document.querySelectorAll("[data-recall]")].pop();
  if (event.key === "Enter" && !event.shiftKey && (!touch || event.ctrlKey || event.metaKey)) submit(event.altKey);
  else if (event.key === "ArrowUp" && !text.value && last instanceof HTMLElement) last.click();
  else if (event.key === "Escape") text.blur();
  else return;
  event.preventDefault();
});

on("click", "#stop", () => api(`POST /v1/sessions/${session}/cancel`).then(() => text.focus(), (error) => toast(messageOf(error), true)));

on("click", "[data-recall]", async (button) => {
  try {
    const { items } = /** @type {{items: {seq: number, text: string, turn?: string}[]}} */ (await api(`GET /v1/sessions/${session}/pending`));
    const item = items.find(({ seq }) => String(seq) === button.dataset.recall);
    const message = await written(session, item?.turn, item?.text ?? "");
    await api(`DELETE /v1/sessions/${session}/pending/${button.dataset.recall}`);
    offer(message);
  } catch (error) {
    toast(messageOf(error), true);
  }
});

// A session's choices take effect at once, and always show what the server has.
const settle = () => choices().forEach((field) => field === document.activeElement || (field.value = original(field)));
if (session) {
  let unanswered = 0;
  document.addEventListener("updated", () => unanswered || settle());
  on("change", "#choices [name]", (field) => {
    if (!(field instanceof HTMLInputElement || field instanceof HTMLSelectElement) || !field.value) return;
    const change = { [field.name]: field.value };
    unanswered++;
    choosing = choosing.then(async () => {
      await api(`PATCH /v1/sessions/${session}`, change).catch((error) => toast(messageOf(error), true));
      await refresh();
      if (--unanswered) return;
      field.value = original(field);
      settle(); // another sandbox brings its own network
    });
  });
}
