// A prompt that was sent, as it was in the composer: for a recall, a rewind or a fork.
import { api, ask } from "./net.js";

/** @typedef {{text: string, files: File[]}} Written */

/** Takes off the text files, which the server put at a prompt's end. @param {string} prompt @returns {Written} */
function detach(prompt) {
  const [text, ...rest] = prompt.split(/\n\n<file name=("(?:[^"\\\n]|\\["\\])+")>\n/);
  const end = "</file>";
  const files = [];
  for (let i = 0; i < rest.length; i += 2) {
    if (!rest[i + 1].endsWith(`\n${end}`)) return { text: prompt, files: [] };
    files.push(new File([rest[i + 1].slice(0, -end.length)], rest[i].slice(1, -1).replace(/\\(.)/g, "$1")));
  }
  return { text, files };
}

/**
 * @param {string} session
 * @param {string | undefined} turn is none for steering, which has no files
 * @param {string} prompt
 * @returns {Promise<Written>}
 */
export async function written(session, turn, prompt) {
  if (!turn) return { text: prompt, files: [] };
  const path = `/v1/sessions/${session}/attachments`;
  const { items } = /** @type {{items: {id: string, name?: string, turn?: string, call?: string}[]}} */ (await api(`GET ${path}`));
  const own = items.filter((item) => item.turn === turn && !item.call);
  const media = await Promise.all(own.map(async ({ id, name }) => new File([await (await ask(`${path}/${id}`)).blob()], name || id)));
  const { text, files } = detach(prompt);
  return { text, files: [...files, ...media] };
}
