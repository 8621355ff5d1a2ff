// A card is stored as {task, turn}. Its status and its answer are the turn's, so they are right after any time away.
import * as pawl from "./_pawl/pawl.js";

const shown = new Map(); // each card's element, by its key
const badges = {
  queued: ["run", "Queued"], running: ["run", "Working"], waiting: ["wait", "Waits for you"], paused: ["wait", "Paused"],
  interrupted: ["wait", "Interrupted"], failed: ["bad", "Failed"], cancelled: ["", "Stopped"],
};

const report = (error) => (document.querySelector("#problem").textContent = error?.message ?? "");

function draw(element, turn) {
  const ended = ["completed", "failed", "cancelled"].includes(turn?.status);
  const [tone, label] = badges[turn?.status] ?? ["", ""];
  Object.assign(element.querySelector(".badge"), { className: `badge ${tone}`, textContent: label });
  element.querySelector(".answer").textContent = turn?.text || turn?.reason || "";
  const offered = { hand: !turn || (ended && turn.status !== "completed"), open: turn, stop: turn && !ended, remove: !turn || ended };
  for (const button of element.querySelectorAll("button")) button.hidden = !offered[button.name];
  const list = document.querySelector(`#${ended ? "done" : turn ? "doing" : "todo"} ul`);
  if (element.parentNode !== list) list.append(element);
}

function show(key, card) {
  const old = shown.get(key);
  if (old && old.turn === card.turn?.id) return;
  old?.remove();
  const element = document.querySelector("#card").content.firstElementChild.cloneNode(true);
  shown.set(key, Object.assign(element, { turn: card.turn?.id }));
  element.querySelector(".task").textContent = card.task;

  const actions = {
    async hand() {
      const session = card.turn?.session ?? (await pawl.start(card.task.slice(0, 200)));
      const { id } = await pawl.prompt(session, card.task, { context: "Your answer goes on a small card: keep it short, with no Markdown." });
      await pawl.state.update(key, (now) => now && { ...now, turn: { session, id } });
    },
    open: () => pawl.open(card.turn.session),
    stop: () => pawl.api("POST", `/v1/sessions/${card.turn.session}/cancel`),
    remove: () => pawl.state.delete(key),
  };
  for (const button of element.querySelectorAll("button")) button.onclick = () => act(button, actions[button.name]);

  if (!card.turn) return draw(element);
  const update = (turn) => shown.get(key) === element && draw(element, turn);
  pawl.follow(card.turn, update).catch((error) => update({ status: "cancelled", reason: error.message }));
}

async function act(button, action) {
  if (button) button.disabled = true;
  report();
  try {
    await action();
    await refresh();
  } catch (error) {
    report(error);
  }
  if (button) button.disabled = false;
}

async function refresh() {
  const cards = await pawl.state.list("card:");
  for (const [key, element] of shown) {
    if (!cards.has(key) && shown.delete(key)) element.remove();
  }
  for (const [key, card] of cards) show(key, card);
}

const form = document.querySelector("#add");
form.onsubmit = (event) => {
  event.preventDefault();
  const task = form.task.value.trim();
  form.reset(); // so the button can stay on: a disabled one would swallow the Enter of the next card
  if (task) act(null, () => pawl.state.put(`card:${Date.now()}-${Math.random().toString(36).slice(2, 6)}`, { task }));
};

// Others share the board.
setInterval(() => document.hidden || refresh().catch(() => {}), 10_000);
await refresh();
