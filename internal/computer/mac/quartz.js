// Run by osascript, where $ holds the functions of the frameworks that are imported, and $() is nil.
ObjC.import("ApplicationServices");
ObjC.import("CoreGraphics");
ObjC.import("Foundation");
// The bridge's own signature of the first takes no buffer, and it lacks the second.
ObjC.bindFunction("CGEventKeyboardSetUnicodeString", ["void", ["void *", "unsigned long", "void *"]]);
ObjC.bindFunction("CGPreflightScreenCaptureAccess", ["bool", []]);

/**
 * @typedef {object} Post
 * @property {"mouse" | "wheel" | "key" | "pause"} kind
 * @property {number} type A CGEventType, for the mouse.
 * @property {number} x A place, or for the wheel a number of lines.
 * @property {number} y
 * @property {number} code Of a button or a key.
 * @property {number} nth The click's number in a double or triple click.
 * @property {boolean} down
 * @property {number} flags The modifiers that are held.
 * @property {string} [text] What a key types: UTF-16 with the low byte first, in base64.
 * @property {number} [seconds]
 */

const hidTap = 0;
const clickState = 1;
const unitLine = 1;

/** @param {Post} post */
function eventOf(post) {
  if (post.kind === "wheel") return $.CGEventCreateScrollWheelEvent2($(), unitLine, 2, post.y, post.x, 0);
  if (post.kind === "mouse") {
    const event = $.CGEventCreateMouseEvent($(), post.type, { x: post.x, y: post.y }, post.code);
    if (post.nth) $.CGEventSetIntegerValueField(event, clickState, post.nth);
    return event;
  }
  const event = $.CGEventCreateKeyboardEvent($(), post.code, post.down);
  if (post.text) {
    const units = $.NSData.alloc.initWithBase64EncodedStringOptions($(post.text), 0);
    $.CGEventKeyboardSetUnicodeString(event, Number(units.length) / 2, units.bytes);
  }
  return event;
}

/** Posts events, if it may, and describes the desktop. @param {Post[]} posts */
function main(posts) {
  const mayPost = Boolean($.AXIsProcessTrusted());
  for (const post of mayPost ? posts : []) {
    if (post.kind !== "pause") {
      const event = eventOf(post);
      $.CGEventSetFlags(event, post.flags);
      $.CGEventPost(hidTap, event);
    }
    delay(post.seconds || 0.005);
  }
  const { width, height } = $.CGDisplayBounds($.CGMainDisplayID()).size;
  return JSON.stringify({ width: Math.round(width), height: Math.round(height), mayPost, maySee: Boolean($.CGPreflightScreenCaptureAccess()) });
}
