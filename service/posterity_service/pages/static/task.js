// Follows what a worker is making for this page. Asking is also what keeps the work going.

import { untilStaying } from "./leaving.js";
import { pause } from "./regions.js";

const [FIRST_WAIT, LONGEST_WAIT] = [200, 1500];

export async function followTask(panel) {
  const [standing, bar] = [panel.querySelector(".number"), panel.querySelector("progress")];
  let [asking, isCancelled] = [null, false];
  // A question that arrived after the cancellation would undo it.
  panel.querySelector("button")?.addEventListener("click", async (click) => {
    isCancelled = true;
    if (!asking) return;
    click.preventDefault();
    await asking;
    click.target.click();
  });

  for (let wait = FIRST_WAIT; ; wait = Math.min(1.3 * wait, LONGEST_WAIT)) {
    await pause(wait);
    if (isCancelled || !panel.isConnected) return;
    asking = fetch(panel.dataset.task).catch(() => null).finally(() => (asking = null));
    const response = await asking;
    if (!response || response.status >= 500) continue; // the server may be restarting
    const task = await response.json();
    if (!response.ok || task.state === "ended") break;
    if (task.progress) bar.value = task.progress;
    const ahead = task.ahead ? `, with ${task.ahead} ahead` : "";
    standing.textContent =
      task.state === "queued" ? `Waiting for a worker${ahead}` : `${Math.floor(100 * task.progress)}%`;
  }
  await untilStaying();
  if (isCancelled || !panel.isConnected) return;
  // A download leaves the page where it is.
  [standing.textContent, bar.value] = ["Done", 1];
  panel.querySelector(".actions")?.remove();
  if (panel.dataset.then) document.getElementById(panel.dataset.then).click();
  else location.reload();
}
