// Tells the other scripts when a rerun starts and ends. Streamlit's own mark misses a rerun that is drawn in one frame,
// so each rerun's footer calls `drawn` as well.
window.nodehourReruns ??= (() => {
  const app = document.querySelector(".stApp");
  const isRunning = () => app.dataset.testScriptState !== "notRunning";
  const events = new EventTarget();
  const tell = (name) => events.dispatchEvent(new Event(name));
  new MutationObserver(() => tell(isRunning() ? "start" : "end")).observe(app, {
    attributeFilter: ["data-test-script-state"],
  });
  return {
    isRunning,
    on: (name, hear) => events.addEventListener(name, hear),
    drawn: () => isRunning() || ["start", "end"].forEach(tell),
  };
})();
