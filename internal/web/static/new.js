// The page of a new session, whose settings follow its project, directory and agent.
import { original } from "./composer.js";
import { find, on } from "./dom.js";
import { refresh } from "./net.js";

on("change", "#where :is([name=project], [name=cwd], [name=agent])", (field) => {
  const fields = new FormData(find("#composer", HTMLFormElement));
  const query = new URLSearchParams({ project: String(fields.get("project") ?? "") });
  if (field.getAttribute("name") === "project") {
    document.cookie = `pawl_project=${query.get("project")}; path=/; samesite=lax; max-age=${400 * 86400}`;
    find("[name=cwd]", HTMLInputElement).value = find("[name=agent]", HTMLSelectElement).value = "";
  } else {
    for (const name of ["cwd", "agent"]) query.set(name, String(fields.get(name)));
  }
  history.replaceState(null, "", `/?${query}`);
  refresh();
});

// Until the person chooses a network, it is the one that goes with the sandbox.
let chosen = false;
on("change", "#choices [name=network]", () => (chosen = true));
on("change", "#choices [name=sandbox]", (sandbox) => {
  if (chosen || !(sandbox instanceof HTMLSelectElement)) return;
  const network = find("#choices [name=network]", HTMLSelectElement);
  const off = sandbox.value === "off";
  network.value = off === (original(sandbox) === "off") ? original(network) : off ? "on" : "off";
});

// Enter in a field is no wish to send the prompt.
on("keydown", "#where input", (_, event) => event.key === "Enter" && (event.preventDefault(), find("#composer textarea", HTMLElement).focus()));
