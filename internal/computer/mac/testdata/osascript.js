// Stands in for osascript: it runs the script on standard input, and logs the events that it posts.
const fs = require("node:fs");
const vm = require("node:vm");

const [log, allowed] = process.argv.slice(2);
const $ = Object.assign((value) => value, {
  AXIsProcessTrusted: () => allowed === "true",
  CGPreflightScreenCaptureAccess: () => allowed === "true",
  CGMainDisplayID: () => 1,
  CGDisplayBounds: () => ({ size: { width: 1440, height: 900 } }),
  CGEventCreateMouseEvent: (_, type, at, button) => ["mouse", type, at.x, at.y, button],
  CGEventCreateScrollWheelEvent2: (_, unit, wheels, y, x) => ["wheel", y, x],
  CGEventCreateKeyboardEvent: (_, code, down) => [down ? "down" : "up", code],
  CGEventKeyboardSetUnicodeString: (event, length, bytes) => event.push(bytes.toString("utf16le", 0, 2 * length)),
  CGEventSetIntegerValueField: (event, _, nth) => event.push("#" + nth),
  CGEventSetFlags: (event, flags) => flags && event.push("0x" + flags.toString(16)),
  CGEventPost: (_, event) => fs.appendFileSync(log, event.join(" ") + "\n"),
  NSData: { alloc: { initWithBase64EncodedStringOptions: (text) => ({ bytes: Buffer.from(text, "base64"), length: Buffer.from(text, "base64").length }) } },
});
console.log(vm.runInNewContext(fs.readFileSync(0, "ascii"), { $, ObjC: { import() {}, bindFunction() {} }, delay() {} }));
