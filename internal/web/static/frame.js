// What every page does: its forms, folds, menus and times, and the sidebar.
import { isTyping, morphChildren, on, toast, updated } from "./dom.js";
import "./forms.js";
import { messageOf, part } from "./net.js";
import { sidebar } from "./sidebar.js";
import "./time.js";

if (document.getElementById("side")) sidebar();

/** The address that each lazy body was last fetched from. @type {WeakMap<Element, string>} */
const fetched = new WeakMap();

function fetchOpened() {
  for (const body of document.querySelectorAll("details[open] > [data-src]")) {
    const url = body.getAttribute("data-src") ?? "";
    if (fetched.get(body) === url || !body.parentElement?.checkVisibility()) continue;
    fetched.set(body, url);
    part(url).then(
      (fresh) => {
        if (fetched.get(body) !== url) return;
        morphChildren(body, fresh);
        updated();
      },
      (error) => {
        fetched.delete(body);
        body.textContent = messageOf(error);
      },
    );
  }
}
fetchOpened();
on("toggle", "details", fetchOpened);
document.addEventListener("updated", fetchOpened);

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (target instanceof Node && !menu.contains(target)) menu.removeAttribute("open");
  }
});
on("keydown", "details.menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  menu.removeAttribute("open");
  menu.querySelector("summary")?.focus();
});

on("click", "[data-copy]", async (button) => {
  const around = button.closest(".copyable");
  const source = around?.querySelector(":scope > .copied") ?? around;
  if (!(source instanceof HTMLElement)) return;
  try {
    await navigator.clipboard.writeText(source.dataset.text ?? source.innerText);
    toast("Copied");
  } catch {
    getSelection()?.selectAllChildren(source); // a page that is not served securely has no clipboard
    toast("Selected: copy it with your keyboard");
  }
});

on("click", "#theme", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  // Choosing what the system has goes back to following it.
  document.cookie = `pawl_theme=${theme}; path=/; samesite=lax; max-age=${theme === system ? 0 : 400 * 86400}`;
  if (theme === system) delete root.dataset.theme;
  else root.dataset.theme = theme;
});

document.addEventListener("keydown", (event) => {
  const target = { "/": "#shelf [name=q]", n: "#places [href='/']", i: "#places [href='/inbox']" }[event.key];
  const element = target && event.target instanceof Element && !isTyping(event) && document.querySelector(target);
  if (!(element instanceof HTMLElement)) return;
  event.preventDefault();
  if (element instanceof HTMLAnchorElement) return element.click();
  document.body.classList.add("drawer");
  element.focus();
});
