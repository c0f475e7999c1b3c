// Times, from the release of the mouse, the last paint that changes a figure and the last that changes a chart or table.
(() => {
  const PARTS = { figure: '.nh-answer, [data-testid="stMetricValue"]', charts: '[data-testid="stVegaLiteChart"], .nh-table' };
  const QUIET_MS = 350;
  let released = null, lastChange = 0, painted = {};
  const due = new Set();

  addEventListener("pointerup", (event) => { released = lastChange = event.timeStamp; painted = {}; }, true);

  function afterPaint() {
    // A message posted from an animation frame is handled once that frame has been painted.
    const parts = [...due], channel = new MessageChannel();
    due.clear();
    channel.port1.onmessage = () => parts.forEach((part) => { painted[part] = performance.now() - released; });
    channel.port2.postMessage(null);
  }

  function touches(change, selector) {
    const element = change.target.nodeType === Node.ELEMENT_NODE ? change.target : change.target.parentElement;
    if (change.type === "attributes") return element.closest("svg") && element.closest(selector);
    return element?.closest(selector)
      || [...change.addedNodes].some((node) => node.matches?.(selector) || node.querySelector?.(selector));
  }

  new MutationObserver((changes) => {
    if (released === null) return;
    lastChange = performance.now();
    for (const [part, selector] of Object.entries(PARTS)) {
      if (!due.has(part) && changes.some((change) => touches(change, selector))) {
        if (!due.size) requestAnimationFrame(afterPaint);
        due.add(part);
      }
    }
  }).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });

  window.timesOfLastRelease = async () => {
    const isRunning = () => document.querySelector('[data-testid="stApp"]').dataset.testScriptState !== "notRunning";
    do await new Promise((resume) => setTimeout(resume, QUIET_MS / 3));
    while (isRunning() || performance.now() - lastChange < QUIET_MS);
    released = null;
    return painted;
  };
})();
