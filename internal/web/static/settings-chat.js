// Signs a chat bot in by QR code. settings/chat.go has the markup.
import { find, on } from "./dom.js";
import { api, messageOf } from "./net.js";

/** @typedef {{state: "waiting" | "scanned" | "needs_digits" | "confirmed", ticket: string, qr: string[]}} SignIn */

const progress = {
  waiting: "Scan it with the app on your phone.",
  scanned: "Scanned. Confirm it on the phone.",
  needs_digits: "The phone shows some digits.",
  confirmed: "Signed in. Send the form within ten minutes.",
};

/** @param {HTMLCanvasElement} canvas @param {string[]} rows */
function draw(canvas, rows) {
  canvas.width = canvas.height = rows.length; // which clears it
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) => [...row].forEach((dark, x) => dark === "1" && pen?.fillRect(x, y, 1, 1)));
}

/** @param {HTMLElement} box */
async function signIn(box) {
  const [canvas, status] = [find("canvas", HTMLCanvasElement, box), find("[role=status]", HTMLElement, box)];
  const address = box.closest("form")?.querySelector("[name=base_url]");
  const step = { platform: box.dataset.signIn, base_url: address instanceof HTMLInputElement ? address.value : box.dataset.baseUrl, ticket: "", digits: "" };
  try {
    for (let last = ""; box.checkVisibility(); ) {
      const { state, ticket, qr } = /** @type {SignIn} */ (await api("POST /v1/chat-sign-ins", step));
      draw(canvas, qr);
      [canvas.hidden, status.textContent, step.ticket, step.digits] = [state !== "waiting", progress[state], ticket, ""];
      if (state === "confirmed") {
        find("[name=sign_in]", HTMLInputElement, box).value = ticket;
        return;
      } else if (state === "needs_digits") {
        step.digits = prompt("Type the digits that the phone shows.") ?? "";
        if (!step.digits) break;
      } else if (state === last) {
        await new Promise((done) => setTimeout(done, 1000));
      }
      last = state;
    }
    status.textContent = "";
  } catch (error) {
    status.textContent = messageOf(error);
  }
  canvas.hidden = true;
}

on("click", "[data-sign-in] button", async (button) => {
  const box = button.closest("[data-sign-in]");
  if (!(box instanceof HTMLElement)) return;
  button.toggleAttribute("disabled", true);
  await signIn(box);
  button.removeAttribute("disabled");
});
