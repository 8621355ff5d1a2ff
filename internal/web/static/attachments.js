// The files of a draft: picked, pasted or dropped.
import { find } from "./dom.js";
import { loadFiles, nameOf, saveFiles } from "./draft.js";

const MOST = 20;
const MOST_BYTES = 20e6; // which, encoded, still fit in a request

/** @param {File} file @returns {Promise<{name: string, data: string}>} */
function encode(file) {
  return new Promise((done, fail) => {
    const reader = new FileReader();
    reader.onload = () => done({ name: file.name, data: String(reader.result).split(",").pop() ?? "" });
    reader.onerror = () => fail(new Error(`${file.name} cannot be read: attach it again.`));
    reader.readAsDataURL(file);
  });
}

export class Attachments {
  /** @type {File[]} */
  files = [];

  /** @param {HTMLElement} form @param {string} session @param {(problem?: string) => void} changed */
  constructor(form, session, changed) {
    this.session = session;
    this.changed = changed;
    this.list = find("#attached", HTMLElement, form);
    const picker = find("[type=file]", HTMLInputElement, form);
    find("#attach", HTMLElement, form).addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.add(picker.files);
      picker.value = "";
    });
    form.addEventListener("paste", (event) => {
      // An office program puts a picture of the text beside it.
      if (!event.clipboardData?.getData("text/plain")) this.add(event.clipboardData?.files);
    });
    document.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
    document.addEventListener("drop", (event) => this.add(event.dataTransfer?.files) && event.preventDefault());
    loadFiles(session).then((files) => this.show([...files, ...this.files]));
    this.tabs = new BroadcastChannel(nameOf(session));
    this.tabs.onmessage = async () => this.show(await loadFiles(session));
  }

  /** Reports whether there were any. @param {FileList | null | undefined} more */
  add(more) {
    if (!more?.length) return false;
    const files = [...this.files, ...more];
    if (files.length > MOST || files.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) {
      this.changed(`A prompt takes up to ${MOST} files and ${MOST_BYTES / 1e6} MB. Put larger ones in the workspace, and name them.`);
    } else {
      this.set(files);
      this.changed();
    }
    return true;
  }

  /** @param {File[]} files */
  async set(files) {
    this.show(files);
    await saveFiles(this.session, files);
    this.tabs.postMessage("changed");
  }

  /** @param {File[]} files */
  show(files) {
    this.files = files;
    this.list.replaceChildren(
      ...files.map((file) => {
        const chip = Object.assign(document.createElement("button"), { type: "button", textContent: file.name, ariaLabel: `Remove ${file.name}` });
        chip.addEventListener("click", () => {
          this.set(this.files.filter((other) => other !== file));
          this.changed();
        });
        return chip;
      }),
    );
  }

  encoded() {
    return Promise.all(this.files.map(encode));
  }
}
