// The sidebar, and the socket that says when it and the page are out of date.
import { find, on, update } from "./dom.js";
import { forgetAll } from "./draft.js";
import { follow, oneAtATime, part, refresh, reload } from "./net.js";

export function sidebar() {
  const { body } = document;
  const shelf = find("#shelf", HTMLFormElement);
  const search = find("[name=q]", HTMLInputElement, shelf);
  const archived = find("[name=archived]", HTMLInputElement, shelf);
  const list = find("#sessions", HTMLElement);
  const offline = find("#offline", HTMLElement);
  let limit = "";

  const fetchList = oneAtATime(async () => {
    const query = { at: location.pathname, q: search.value, archived: archived.checked ? "true" : "", limit };
    update(await part(`/sidebar?${new URLSearchParams(query)}`));
    await new Promise((done) => setTimeout(done, 250)); // a busy server changes far more often than anyone can read
  });
  shelf.addEventListener("input", fetchList);
  shelf.addEventListener("submit", (event) => {
    event.preventDefault();
    list.querySelector("a")?.focus();
  });
  on("click", "#sessions [data-limit]", (button) => {
    limit = button.dataset.limit ?? "";
    fetchList();
  });

  // The list is as it was left when the next page opens.
  addEventListener("pagehide", () => sessionStorage.setItem("shelf", JSON.stringify([search.value, archived.checked, limit, list.scrollTop])));
  /** @type {[string, boolean, string, number]} */
  const left = JSON.parse(sessionStorage.getItem("shelf") ?? '["", false, "", 0]');
  [search.value, archived.checked, limit, list.scrollTop] = left;
  if (search.value || archived.checked || limit) fetchList().then(() => (list.scrollTop = left[3]));

  document.getElementById("signout")?.addEventListener("answered", () => {
    search.value = "";
    forgetAll();
  });

  const drawer = (/** @type {boolean} */ open) => {
    body.classList.toggle("drawer", open);
    find(open ? "#undrawer" : "#drawer", HTMLElement).focus();
  };
  on("click", "#drawer", () => drawer(true));
  on("click", "#undrawer", () => drawer(false));
  on("keydown", ".drawer #side", (_, event) => event.key === "Escape" && drawer(false));
  body.addEventListener("click", ({ target }) => target === body && body.classList.remove("drawer")); // the shade beside it

  body.dataset.title = document.title;
  const entitle = () => {
    const waiting = document.getElementById("waiting")?.textContent;
    document.title = (waiting ? `(${waiting}) ` : "") + body.dataset.title;
  };
  entitle();
  document.addEventListener("updated", entitle);

  const fetchPage = oneAtATime(async () => {
    await refresh();
    await new Promise((done) => setTimeout(done, 250));
  });
  let banner = 0;
  follow(
    () => `/changes?after=${body.dataset.change}`,
    (/** @type {{version: string, change: number, sessions?: string[], missed?: boolean}} */ news) => {
      if (news.version !== body.dataset.version) return reload(); // the server was upgraded
      body.dataset.change = String(news.change);
      if (!news.missed && !news.sessions) return;
      const { watch } = body.dataset;
      fetchList();
      if (watch && (news.missed || watch === "*" || news.sessions?.includes(watch))) fetchPage();
    },
    (state) => {
      if (state === "refused") reload(); // which asks to sign in
      else if (state === "away") banner ||= setTimeout(() => (offline.textContent = "The server cannot be reached. Trying again…"), 1500);
      else {
        clearTimeout(banner);
        banner = 0;
        offline.replaceChildren();
      }
    },
  );
}
