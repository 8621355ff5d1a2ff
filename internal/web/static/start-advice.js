// Words for a test of a provider that failed.

/** @typedef {{ok: boolean, latency_ms: number, cause?: string, detail?: string}} Trial */

/** @type {Record<string, string>} */
const waysOut = {
  unreachable: "Check the address, and that the machine that runs Pawl can reach it.",
  denied: "Check that the key is whole, is this provider's, and may use the model.",
  not_found: "Check the address, or choose another model.",
  quota: "Add credit to the account, or use another provider.",
  throttled: "Wait a moment, and try again.",
  server: "The fault is the provider's: try again later, or choose another model.",
  protocol: "Check the address and its format, or choose a model that can converse.",
};

/** Returns the cause and the way out. @param {{cause?: string, detail?: string}} trial */
export function adviceOn({ cause = "", detail = "" }) {
  return `${detail.replace(/\.?\s*$/, ".")} ${waysOut[cause] ?? ""}`.trim();
}
