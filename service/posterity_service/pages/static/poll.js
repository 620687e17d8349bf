// Keeps a part of a page current, and redraws the whole once there is nothing more to wait for.

import { untilStaying } from "./leaving.js";
import { parse, pause, replaceRegion, untilReleased } from "./regions.js";
import { isAnothersPage } from "./sending.js";
import { SignedOut, hideTrouble, showTrouble } from "./trouble.js";

const [FIRST_WAIT, LONGEST_WAIT] = [200, 2000];

export async function poll({ id }) {
  let wasSignedOut = false;
  for (let wait = FIRST_WAIT; ; wait = Math.min(1.3 * wait, LONGEST_WAIT)) {
    await pause(wait);
    const html = !document.hidden && (await fetchAgain().catch(() => null));
    if (!html) continue; // the server may be restarting
    const page = parse(html);
    if (isAnothersPage(page)) {
      showTrouble(new SignedOut());
      wasSignedOut = true;
      continue;
    }
    if (wasSignedOut) hideTrouble();
    wasSignedOut = false;
    const fresh = page.getElementById(id);
    if (!fresh?.hasAttribute("data-polls")) return finish(page);
    await untilReleased();
    if (!fresh.isEqualNode(document.getElementById(id))) replaceRegion(id, page);
  }
}

async function finish(page) {
  await untilStaying();
  replaceRegion("main", page);
}

async function fetchAgain() {
  const response = await fetch(location.href);
  return response.ok && response.text();
}
