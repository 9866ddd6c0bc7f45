// @ts-check
// Keeps a page current for as long as its main element has data-refresh, a number of seconds.

/** @param {HTMLElement} main */
const focusable = (main) => /** @type {HTMLElement[]} */ ([...main.querySelectorAll("a, [tabindex]")]);

/** @param {HTMLElement} main @returns {Promise<void>} */
async function update(main) {
  const response = await fetch(location.href, { redirect: "error" });
  const next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!response.ok || !next) throw new Error(response.statusText);
  if (next.isEqualNode(main)) return;
  const focused = focusable(main).findIndex((element) => element === document.activeElement);
  main.replaceWith(next);
  focusable(next)[focused]?.focus({ preventScroll: true });
}

/** @returns {void} */
function schedule() {
  const main = document.querySelector("main");
  if (!main?.dataset.refresh) return;
  setTimeout(async () => {
    const current = document.hidden || (await update(main).then(() => true, () => false));
    document.body.classList.toggle("stale", !current);
    schedule();
  }, Number(main.dataset.refresh) * 1000);
}

schedule();
