// Keeps current each element that has an id and data-polls.

import { fetchPage } from "./fetching.js";

const EVERY_MS = 5000;
const TIMEOUT_MS = 15000;
const FOCUSABLE = "a, button, summary, [tabindex]";

// For comparing regions: without the CSRF token, which differs on each load, or the state of <details>.
const content = (region) => region.innerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"| open=""/g, "");

// Whether replacing the region would lose the reader's typing, choice or selection, or close a dialog.
function inUse(region) {
  const edited = (field) =>
    field.options
      ? field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected))
      : field.value !== field.defaultValue;
  const selection = getSelection();
  return (
    region.querySelector(":popover-open, :is(input, select, textarea):focus") ||
    [...region.querySelectorAll("select, input, textarea")].some((field) => field.offsetParent && edited(field)) ||
    (!selection.isCollapsed && selection.containsNode(region, true))
  );
}

function replace(region, fresh) {
  const focused = [...region.querySelectorAll(FOCUSABLE)].find((one) => one === document.activeElement);
  const details = fresh.querySelectorAll("details");
  region.querySelectorAll("details").forEach((old, place) => details[place]?.toggleAttribute("open", old.open));
  region.replaceWith(fresh);
  [...fresh.querySelectorAll(FOCUSABLE)].find((one) => one.isEqualNode(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  const headers = { "Thermite-Refresh": "1" };
  const page = await fetchPage(location.href, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  for (const region of document.querySelectorAll("[data-polls]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && content(fresh) !== content(region) && !inUse(region)) replace(region, fresh);
  }
}

export function keepCurrent() {
  let waiting = false;
  async function poll() {
    if (waiting || document.hidden) return;
    waiting = true;
    const error = await refresh().catch((failure) => failure);
    // The reader may no longer see this page. Loading it again removes its content and says why.
    if ([403, 404].includes(error?.cause)) location.reload();
    else document.getElementById("unreachable").hidden = !error;
    waiting = false;
  }
  setInterval(poll, EVERY_MS);
  document.addEventListener("visibilitychange", poll);
}
