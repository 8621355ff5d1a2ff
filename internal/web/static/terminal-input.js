// Turns what a person does at a terminal into inputs. The server spells them as the program there wants.
import { find, on, toast } from "./dom.js";

/**
 * @typedef {{action: string, button: string, x: number, y: number}} Mouse
 * @typedef {{text?: string, paste?: string, key?: string, mouse?: Mouse, size?: import("./terminal-screen.js").Size}} Input
 */

const maxText = 256 << 10;
const named = /^(Enter|Tab|Backspace|Escape|Insert|Delete|Arrow\w+|Home|End|Page\w+|F[1-9]|F1[0-2])$/;
const apple = /Mac|iP/.test(navigator.platform);

/** @param {KeyboardEvent | MouseEvent} event */
const modifiers = (event) => (event.ctrlKey ? "Ctrl+" : "") + (event.altKey ? "Alt+" : "") + (event.shiftKey ? "Shift+" : "");
const hasSelection = () => getSelection()?.isCollapsed === false;

/** @param {import("./terminal-screen.js").Screen} screen @param {(input: Input) => void} send */
export function keyboard(screen, send) {
  const field = find("#cursor textarea", HTMLTextAreaElement);
  const ctrl = find("#ctrl", HTMLButtonElement);
  const focus = () => field.focus({ preventScroll: true });

  /** @param {Input} input */
  const type = (input) => {
    if (new Blob([input.text ?? input.paste ?? ""]).size > maxText) return toast("That is over the 256 KiB that a terminal takes at a time.", true);
    const held = ctrl.ariaPressed === "true" && (input.key ?? (input.text?.length === 1 && input.text));
    ctrl.ariaPressed = "false";
    send(held ? { key: `Ctrl+${held}` } : input);
    screen.toEnd();
  };

  screen.glass.addEventListener("keydown", (event) => {
    event.stopPropagation(); // no key is one of the app's shortcuts here
    if (event.isComposing || event.keyCode === 229 || event.metaKey || /^(Control|Shift|Alt)/.test(event.key)) return;
    // With Ctrl, a key of another alphabet counts as the Latin one in its place.
    const key = event.ctrlKey && event.key > "\x7f" && event.code.startsWith("Key") && !event.altKey ? event.code[3] : event.key;
    const chord = modifiers(event) + key;
    const is = (/** @type {string[]} */ ...chords) => chords.includes(chord.toLowerCase());
    if (is("ctrl+c", "ctrl+insert") && hasSelection()) return;
    if (is("ctrl+shift+c")) {
      document.execCommand("copy");
    } else if (is("ctrl+shift+m")) {
      find("#shells [aria-current]", HTMLElement).focus();
    } else if (is("shift+pageup", "shift+pagedown")) {
      screen.glass.scrollBy(0, screen.glass.clientHeight * (key === "PageUp" ? -0.9 : 0.9));
    } else {
      focus();
      // Text and pastes come as the field's input. So do the characters that take AltGr, or Option on a Mac.
      const makesText = event.getModifierState("AltGraph") || (event.altKey && event.ctrlKey) || (!event.ctrlKey && (!event.altKey || apple));
      if (is("enter", "ctrl+shift+v", "shift+insert") || (!named.test(key) && (makesText || key.length > 1))) return;
      type({ key: chord });
    }
    event.preventDefault();
  });

  const flush = () => {
    if (field.value) type({ text: field.value.replaceAll("\n", "\r") });
    field.value = "";
  };
  field.addEventListener("input", (event) => (event instanceof InputEvent && event.isComposing) || flush());
  field.addEventListener("compositionstart", () => field.classList.add("composing"));
  field.addEventListener("compositionend", () => (field.classList.remove("composing"), flush()));
  // A phone's keyboard may name no key.
  field.addEventListener("beforeinput", (event) => event.inputType === "deleteContentBackward" && !field.value && type({ key: "Backspace" }));
  screen.glass.addEventListener("paste", (event) => {
    event.preventDefault();
    focus();
    type({ paste: event.clipboardData?.getData("text/plain") });
  });
  screen.glass.addEventListener("copy", () => setTimeout(focus)); // so that the next Ctrl+C interrupts
  screen.glass.addEventListener("click", () => hasSelection() || focus());

  on("mousedown", "#keys", (_, event) => event.preventDefault()); // or a phone would put its keyboard away
  on("click", "#keys [data-press]", (button) => type({ key: button.dataset.press }));
  on("click", "#ctrl", () => ((ctrl.ariaPressed = String(ctrl.ariaPressed !== "true")), focus()));
  on("click", "#paste", async () => {
    try {
      type({ paste: await navigator.clipboard.readText() });
    } catch {
      toast("The browser does not let this page read the clipboard: paste from your keyboard.", true);
    }
  });
  focus();
}

/**
 * Reports the mouse to a program that asks for it. With Shift it selects text all the same.
 * @param {import("./terminal-screen.js").Screen} screen @param {(input: Input) => void} send
 */
export function mouse(screen, send) {
  const { glass } = screen;
  const wanted = (/** @type {MouseEvent} */ event) => (event.shiftKey ? undefined : screen.frame?.mouse);
  let [held, last, rolled] = ["", "", 0];
  /** @param {string} action @param {string} button @param {MouseEvent} event */
  const report = (action, button, event) => {
    const at = screen.cellAt(event);
    if (action !== "move" || last !== `${at.x},${at.y}`) send({ mouse: { action, button: modifiers(event) + button, ...at } });
    last = `${at.x},${at.y}`;
  };

  glass.addEventListener("mousedown", (event) => {
    if (!wanted(event) || event.button > 2) return;
    event.preventDefault();
    getSelection()?.removeAllRanges();
    report("press", (held = ["left", "middle", "right"][event.button]), event);
  });
  addEventListener("mouseup", (event) => {
    if (held) report("release", held, event);
    held = "";
  });
  glass.addEventListener("mousemove", (event) => {
    if (wanted(event) === "move" || (held && wanted(event) === "drag")) report("move", held || "none", event);
  });
  glass.addEventListener("contextmenu", (event) => wanted(event) && event.preventDefault());
  glass.addEventListener("wheel", (event) => {
    if (event.ctrlKey || (!wanted(event) && !screen.frame?.alternate)) return;
    event.preventDefault();
    const notch = wanted(event) ? 48 : 16; // programs scroll three rows for each
    for (rolled += event.deltaY * (event.deltaMode ? 16 : 1); Math.abs(rolled) >= notch; rolled -= Math.sign(rolled) * notch) {
      if (wanted(event)) report("press", rolled < 0 ? "up" : "down", event);
      else send({ key: rolled < 0 ? "ArrowUp" : "ArrowDown" });
    }
  }, { passive: false });
}
