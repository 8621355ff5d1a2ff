export {}; // a module, so that its names are its own

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // The code is in the fragment, which no proxy or log sees.
  const body = JSON.stringify({ code: location.hash.slice(1), ...Object.fromEntries(new FormData(form)) });
  try {
    const response = await fetch("v1/setup", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    /** @type {{user?: string, detail?: string}} */
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    form.remove();
    history.replaceState(null, "", location.pathname);
    status.className = "";
    status.textContent = `${answer.user} is the administrator, and is signed in. Add people and projects through the API, or with pawl users and pawl projects.`;
  } catch (error) {
    status.className = "failed";
    status.textContent = error instanceof Error ? error.message : String(error);
  }
});
