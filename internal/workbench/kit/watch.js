// Every page of a workbench begins with this. It tells the app around it whether the page
// loaded, and follows the app's theme. It is no module, since it must run before all else.
(() => {
  /** @param {string} problem */
  const fail = (problem) => parent.postMessage({ pawl: "failed", problem: problem.replaceAll(/\w+:\/\/\S+?\/frames\/\w+\/\d+\//g, "") }, "*");

  addEventListener("error", (event) => {
    const { target } = event;
    if (target instanceof HTMLScriptElement) {
      fail(`${target.src || "a script"}, or a module that it imports, did not load`);
    } else if (event instanceof ErrorEvent && !event.message.startsWith("ResizeObserver")) {
      fail(event.filename ? `${event.filename}:${event.lineno}: ${event.message}` : `${event.message} (browsers say more of a script with type="module")`);
    }
  }, true);
  addEventListener("unhandledrejection", ({ reason }) => fail(String(reason?.stack ?? reason)));

  // A module that awaits its state goes on after the page has loaded.
  addEventListener("load", () => setTimeout(() => parent.postMessage({ pawl: "loaded" }, "*"), 400));

  addEventListener("message", ({ source, data }) => {
    if (source === parent && data?.theme) document.documentElement.dataset.theme = data.theme;
  });
  parent.postMessage({ pawl: "hello" }, "*");
})();
