// Keeps the page's terminal joined to its shell.
import { find } from "./dom.js";
import { Problem, api, refresh } from "./net.js";
import { keyboard, mouse } from "./terminal-input.js";
import { Screen } from "./terminal-screen.js";

const terminal = document.getElementById("terminal");
if (terminal) join(terminal.dataset.terminal ?? "");

/** @param {string} path of the terminal in the API */
function join(path) {
  const screen = new Screen();
  const [state, title] = [find("#shell-state", HTMLElement), find("#shell-title", HTMLElement)];
  /** @type {WebSocket | undefined} */
  let socket;
  let [tries, retry, resizing] = [0, 0, 0];

  /** What is typed while the server is away is dropped: later it might answer another question. @param {import("./terminal-input.js").Input} input */
  const send = (input) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(input));
  /** Of two tabs, the one that was used last has the terminal at its size. */
  const fit = () => {
    const size = screen.room();
    if (!document.hidden && (size.cols !== screen.frame?.cols || size.rows !== screen.frame.rows)) send({ size });
  };

  const open = () => {
    clearTimeout(retry);
    let whole = true;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${path}/socket`);
    socket.onmessage = (event) => {
      /** @type {import("./terminal-screen.js").Frame} */
      const frame = JSON.parse(event.data);
      screen.draw(frame, whole);
      if (whole) fit();
      [whole, tries] = [false, 0];
      say(title, frame.title ?? "");
      if (frame.exit_code === undefined) say(state, "");
      else if (say(state, `The shell has ended with the code ${frame.exit_code}.`)) refresh();
    };
    socket.onclose = async () => {
      socket = undefined;
      say(state, "Connecting… What you type now is not sent.");
      // A browser does not tell why a socket was refused. If it is for good, the page says why.
      const over = await api(`GET ${path}`).then(
        (answer) => Object.hasOwn(Object(answer), "locked"),
        (error) => error instanceof Problem && [401, 403, 404].includes(error.status),
      );
      if (over) location.reload();
      else retry = setTimeout(() => socket || open(), Math.min(200 * 2 ** tries++, 4000));
    };
  };

  keyboard(screen, (input) => (fit(), send(input)));
  mouse(screen, send);
  new ResizeObserver(() => {
    clearTimeout(resizing);
    resizing = setTimeout(fit, 80);
  }).observe(screen.glass);
  screen.glass.addEventListener("focusin", fit);
  for (const type of ["online", "visibilitychange"]) addEventListener(type, () => (socket ? fit() : open()));
  open();
}

/** Reports whether that changed the element. @param {HTMLElement} element @param {string} text */
function say(element, text) {
  const changes = element.textContent !== text;
  if (changes) element.textContent = text;
  return changes;
}
