// Times, from the release of the mouse or the press of Enter, the paint from which the figures, and the charts and tables, stay as they end.
(() => {
  const PARTS = {
    figure: '.nh-answer, .nh-figure dd, [data-testid="stMetricValue"]',
    charts: '[data-testid="stVegaLiteChart"] svg, .nh-table',
    rerun: '[data-testid="stApp"]',
  };
  const QUIET_MS = 350;
  let isTiming = false, released = 0, lastChange = 0, painted = {};
  const seen = {}, due = new Set();

  const state = (element) => element.dataset.testScriptState ?? element.innerHTML;
  const look = (part) => [...document.querySelectorAll(PARTS[part])].map(state).join();

  function begin() {
    [isTiming, painted] = [true, {}];
    for (const part in PARTS) seen[part] = look(part);
  }
  addEventListener("pointerdown", begin, true);
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    begin();
    released = lastChange = event.timeStamp;
  }, true);
  // The page may replay a release, and the clock starts at the real one.
  addEventListener("pointerup", (event) => { if (event.isTrusted) released = lastChange = event.timeStamp; }, true);

  function afterPaint() {
    const changed = [...due].filter((part) => seen[part] !== (seen[part] = look(part))), channel = new MessageChannel();
    due.clear();
    // A message posted from an animation frame is handled once that frame has been painted.
    channel.port1.onmessage = () => changed.forEach((part) => { painted[part] = performance.now(); });
    channel.port2.postMessage(null);
  }

  function touches(change, part) {
    if (part === "rerun") return change.attributeName === "data-test-script-state";
    if (change.target instanceof SVGElement) return part === "charts";
    const element = change.target.nodeType === Node.ELEMENT_NODE ? change.target : change.target.parentElement;
    return element?.closest(PARTS[part])
      || [...change.addedNodes].some((node) => node.matches?.(PARTS[part]) || node.querySelector?.(PARTS[part]));
  }

  new MutationObserver((changes) => {
    if (!isTiming) return;
    lastChange = performance.now();
    for (const part in PARTS) {
      if (!due.has(part) && changes.some((change) => touches(change, part))) {
        if (!due.size) requestAnimationFrame(afterPaint);
        due.add(part);
      }
    }
  }).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });

  window.timesOfLastRelease = async () => {
    const isRunning = () => document.querySelector(PARTS.rerun).dataset.testScriptState !== "notRunning";
    do await new Promise((resume) => setTimeout(resume, QUIET_MS / 3));
    while (isRunning() || performance.now() - lastChange < QUIET_MS);
    isTiming = false;
    return Object.fromEntries(Object.entries(painted).map(([part, time]) => [part, Math.max(0, time - released)]));
  };
})();
