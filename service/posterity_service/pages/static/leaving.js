// A page that moves on or is redrawn by itself would undo a click whose own page has yet to arrive.

import { pause, untilReleased } from "./regions.js";

// Nothing tells a page that a click has ended in a download, and that it stays after all.
const LONGEST_ANSWER = 5000;

let staysFrom = 0;
const noteLeaving = () => (staysFrom = Date.now() + LONGEST_ANSWER);
document.addEventListener("submit", noteLeaving);
document.addEventListener("click", ({ target }) => target.closest("a[href]") && noteLeaving());

/** Wait until the user is not on their way to another page. */
export async function untilStaying() {
  await untilReleased();
  while (Date.now() < staysFrom) await pause(100);
}
