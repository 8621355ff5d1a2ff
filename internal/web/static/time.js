// Words the times of ui/text.go, and keeps them current.

/** @param {number} s */
function span(s) {
  if (s < 60) return `${s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m ${s % 60}s` : `${Math.floor(s / 3600)}h ${Math.floor((s % 3600) / 60)}m`;
}

/** @param {Date} date */
const when = (date) => date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {Record<string, (date: Date, age: number) => string>} */
const words = {
  when,
  clock: (_, age) => span(Math.round(Math.abs(age))),
  ago(date, age) {
    if (age < 60) return "now";
    if (age < 86400) return age < 3600 ? `${Math.floor(age / 60)}m` : `${Math.floor(age / 3600)}h`;
    return age < 7 * 86400 ? `${Math.floor(age / 86400)}d` : date.toLocaleDateString(undefined, { month: "short", day: "numeric" });
  },
};

/** @param {string} selector */
function word(selector) {
  for (const time of document.querySelectorAll(selector)) {
    const date = new Date(time.getAttribute("datetime") ?? "");
    const text = words[time.getAttribute("data-as") ?? ""](date, (Date.now() - date.getTime()) / 1000);
    if (text !== time.textContent) time.textContent = text;
  }
}

const all = () => word("time[data-as]");
all();
document.addEventListener("updated", all);
document.addEventListener("pointerover", ({ target }) => {
  if (target instanceof HTMLTimeElement && target.dataset.as === "ago") target.title = when(new Date(target.dateTime));
});
setInterval(() => word("time[data-as=clock]"), 1000);
setInterval(all, 30000);

// The server needs the zone only to tell days apart.
document.cookie = `pawl_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}; path=/; samesite=lax; max-age=${400 * 86400}`;
