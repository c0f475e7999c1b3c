// The browser asks before a reload that would lose an edit. An edit is safe once the address names it, which takes a
// rerun and, for a private one, a reply from storage.
window.nodehourGuardsEdits ??= (() => {
  const RERUN_STARTS_WITHIN_MS = 3000;
  const STORING = '.st-key-storage [data-testid="stElementContainer"]';
  const { isRunning, on } = window.nodehourReruns;
  let typedAt = -Infinity,
    isTouched = false; // since the last rerun ended

  const typed = () => {
    typedAt = performance.now();
    isTouched = true;
  };
  addEventListener("change", typed, true);
  addEventListener("keydown", (event) => event.key === "Enter" && typed(), true);
  addEventListener("pointerup", () => (isTouched = true), true);
  on("start", () => (typedAt = -Infinity));
  on("end", () => (isTouched = RERUN_STARTS_WITHIN_MS > performance.now() - typedAt));

  addEventListener("beforeunload", (event) => {
    const isUnsent = RERUN_STARTS_WITHIN_MS > performance.now() - typedAt;
    if (isUnsent || (isTouched && isRunning()) || document.querySelector(STORING)) event.preventDefault();
  });
  return true;
})();
