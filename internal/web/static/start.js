// The steps of the first run. Nothing is saved before it has been seen to work, where that can be seen.
import { find, on } from "./dom.js";
import { bodyOf, showProblem } from "./forms.js";
import { api, messageOf, Problem } from "./net.js";
import { adviceOn } from "./start-advice.js";

/**
 * Has a form do some work, and go to the page that it returns.
 * @param {string} selector
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => Promise<string>} work
 */
function step(selector, work) {
  on("submit", selector, async (form, event) => {
    event.preventDefault();
    if (!(form instanceof HTMLFormElement) || form.hasAttribute("data-busy")) return;
    form.toggleAttribute("data-busy", true);
    showProblem(form);
    const fields = Object.fromEntries(Object.entries(bodyOf(form)).map(([name, value]) => [name, String(value).trim()]));
    try {
      location.assign(await work(fields, form));
    } catch (error) {
      showProblem(form, adviceOn({ detail: messageOf(error), cause: error instanceof Problem ? error.code?.replace("provider_", "") : "" }));
    }
    form.removeAttribute("data-busy");
  });
}

/** @param {string} request @param {object} body */
async function test(request, body) {
  const trial = /** @type {import("./start-advice.js").Trial} */ (await api(request, body));
  if (!trial.ok) throw new Problem(424, { detail: `the test failed: ${trial.detail}`, code: trial.cause });
}

/** @param {string} name @param {object} settings @param {string} [key] */
async function connect(name, settings, key) {
  await api(`PUT /v1/connections/${encodeURIComponent(name)}`, { ...settings, credential: key ? { api_key: key } : undefined });
  return `/start?provider=${encodeURIComponent(name)}`;
}

step("#hosted", async ({ provider, api_key }, form) => {
  // One that has a connection may need its proxy or its headers, so it has no address to be tried at.
  const { format, address, kept = "{}" } = find("select", HTMLSelectElement, form).selectedOptions[0].dataset;
  if (address && !address.includes("hidden")) await test("POST /v1/endpoints/test", { api: format, base_url: address, api_key });
  return connect(provider, JSON.parse(kept), api_key);
});

step("#endpoint", async ({ base_url, api_key }) => {
  if (!base_url.includes("://")) base_url = (/^(localhost|[\d.]+|\[.*\])(:|\/|$)/.test(base_url) ? "http://" : "https://") + base_url;
  const [found] = /** @type {{items: {api: string, base_url: string}[]}} */ (await api("POST /v1/endpoints/detect", { base_url, api_key })).items;
  const { items } = /** @type {{items: {id: string, api: string, base_url: string, status: string}[]}} */ (await api("GET /v1/providers"));
  const same = !api_key && items.find((p) => p.base_url === found.base_url && p.api === found.api && p.status === "ready");
  if (same) return `/start?provider=${encodeURIComponent(same.id)}`;

  const host = new URL(found.base_url).hostname;
  const stem = /^(localhost|[\d.]+|\[.*\])$/.test(host) ? "server" : host.replace(/^(api|www)\./, "").replace(/[^a-z\d]+/g, "-").slice(0, 60);
  let name = stem;
  for (let n = 2; items.some((p) => p.id === name); n++) name = `${stem}-${n}`;
  return connect(name, found, api_key);
});

step("#model", async ({ model }, form) => {
  const { provider = "" } = form.dataset;
  await test(`POST /v1/providers/${encodeURIComponent(provider)}/test`, { model });
  const before = /** @type {object} */ (await api("GET /v1/settings/models"));
  await api("PUT /v1/settings/models", { ...before, model: `${provider}/${model}` });
  return "/start?done=1";
});
