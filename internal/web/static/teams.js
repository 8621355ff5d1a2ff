// Keeps a team's page up to date, and helps with writing to a channel.
import { on } from "./dom.js";
import { follow, refresh, reload } from "./net.js";

const team = () => document.getElementById("team")?.dataset ?? {};

follow(
  () => team().follow ?? "",
  (/** @type {number} */ seq) => seq !== Number(team().seq) && refresh(),
  (state) => state === "refused" && reload(),
);

on("click", "[data-mention]", (button) => {
  const field = document.querySelector("#say textarea");
  if (!(field instanceof HTMLTextAreaElement)) return;
  const space = /(^|\s)$/.test(field.value.slice(0, field.selectionStart)) ? "" : " ";
  field.setRangeText(`${space}@${button.dataset.mention} `, field.selectionStart, field.selectionEnd, "end");
  field.focus();
});

on("keydown", "#say textarea", (field, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  field.closest("form")?.requestSubmit();
});
