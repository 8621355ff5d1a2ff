// Keeps the page of an evaluation up to date while that goes on.
import { refresh } from "./net.js";

setInterval(() => document.getElementById("going") && !document.hidden && refresh(), 1500);
