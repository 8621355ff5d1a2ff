// What a person has written and attached but not yet sent, kept in their browser for each user and session.

/** The key is the message's idempotency key, so that a draft that is sent again after a lost answer arrives once.
 * @typedef {{text: string, key: string}} Draft */

/** @param {string} session */
export const nameOf = (session) => `draft ${document.body.dataset.user} ${session}`;

/** @param {string} session @returns {Draft | null} */
export const loadText = (session) => JSON.parse(localStorage.getItem(nameOf(session)) ?? "null");

/** Returns the draft's new key. @param {string} session @param {string} text */
export function saveText(session, text) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  try {
    localStorage.removeItem(nameOf(session));
    if (text) localStorage.setItem(nameOf(session), JSON.stringify({ text, key }));
  } catch {
    // The browser keeps a few megabytes. A larger draft lasts as long as its page.
  }
  return key;
}

/**
 * Files are too large for that, and go to a database.
 * @template T
 * @param {(files: IDBObjectStore) => IDBRequest<T>} act
 * @returns {Promise<T | undefined>} nothing if the browser has no room or keeps no data
 */
function inDatabase(act) {
  return new Promise((done) => {
    const opening = indexedDB.open("drafts");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onerror = () => done(undefined);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", "readwrite");
      const request = act(transaction.objectStore("files"));
      transaction.oncomplete = () => done(request.result);
      transaction.onabort = () => done(undefined);
      opening.result.close();
    };
  });
}

/** @param {string} session @returns {Promise<File[]>} */
export const loadFiles = async (session) => (await inDatabase((files) => files.get(nameOf(session)))) ?? [];

/** @param {string} session @param {File[]} list */
export async function saveFiles(session, list) {
  if (list.length) await inDatabase((files) => files.put(list, nameOf(session)));
  else await inDatabase((files) => files.delete(nameOf(session)));
}

/** Leaves the next person at this browser nothing. */
export function forgetAll() {
  localStorage.clear();
  sessionStorage.clear();
  indexedDB.deleteDatabase("drafts");
}
