// A download or a change of page waits for the rerun that carries the last edit. Without that, the file would hold the
// deal as it was before, and the new page could open without the edit. They wait too until a restarted server has read the
// address, which a change of page empties.
window.nodehourClicksWait ??= (() => {
  const WAITS = '.stDownloadButton button, a[data-testid$="NavLink"], a[data-testid="stTopNavDropdownLink"]';
  const RERUN_STARTS_WITHIN_MS = 700,
    AT_MOST_MS = 5000,
    POLL_MS = 30;
  const app = document.querySelector(".stApp");
  const { isRunning, on } = window.nodehourReruns;
  let editedAt = -Infinity,
    isOnSlider = false,
    isReconnecting = false,
    replaying = false;

  const edited = () => {
    editedAt = performance.now();
  };
  // A link needs only that the server has the edit; a download needs the rerun's new file.
  const isBehind = (target) =>
    isReconnecting || (isRunning() && target.matches("button")) || RERUN_STARTS_WITHIN_MS > performance.now() - editedAt;

  async function onClick(event) {
    const target = event.target.closest?.(WAITS);
    if (!target || replaying || event.ctrlKey || event.metaKey || event.shiftKey || !isBehind(target)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const start = performance.now();
    while (isBehind(target) && AT_MOST_MS > performance.now() - start)
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    // The rerun may have moved it, as when the first edit takes the "Example" badge from the toolbar.
    const isTwin = (each) => each.textContent === target.textContent;
    replaying = true;
    (target.isConnected ? target : [...document.querySelectorAll(WAITS)].find(isTwin))?.click();
    replaying = false;
  }

  addEventListener("click", onClick, true);
  addEventListener("change", edited, true);
  addEventListener(
    "pointerdown",
    (event) => {
      isOnSlider = Boolean(event.target.closest?.(".stSlider"));
    },
    true,
  );
  addEventListener("pointerup", () => isOnSlider && edited(), true);
  addEventListener("keydown", (event) => event.key !== "Tab" && event.target.type === "range" && edited(), true);
  const isCutOff = () => app.dataset.testConnectionState !== "CONNECTED";
  on("start", () => (editedAt = -Infinity));
  on("end", () => (isReconnecting = isCutOff()));
  new MutationObserver(() => (isReconnecting ||= isCutOff())).observe(app, {
    attributeFilter: ["data-test-connection-state"],
  });
  return true;
})();
