// The usage page shows at once what is chosen.
import { on } from "./dom.js";
import { refresh } from "./net.js";

on("change", "#view select", (select) => {
  const url = new URL(location.href);
  if (select instanceof HTMLSelectElement) url.searchParams.set(select.name, select.value);
  history.replaceState(null, "", url);
  refresh();
});
