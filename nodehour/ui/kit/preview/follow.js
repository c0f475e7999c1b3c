// Shows the answer for the stop under a slider's thumb, or for an entry, until Streamlit's rerun has arrived.
window.nodehourFollows ??= (() => {
  const RETRY_MS = 25;
  const GIVE_UP_MS = 5000;
  const RERUN_STARTS_WITHIN_MS = 1000; // if none does, the thumb came back to where it was
  const CHARTS_ARE_FED_WITHIN_MS = 100; // of a rerun's end
  const RELEASE_WAITS_AT_MOST_MS = 200;
  const app = document.querySelector(".stApp");
  const { isRunning, on } = window.nodehourReruns;
  const replaced = new Map(); // each part that shows a preview, and how to put the page's own back
  let move = null; // the slider in use or the entry just made, until its rerun has finished

  function begin(event) {
    const holder = event.target.closest?.(".stSlider")?.closest("[class*='-slider-']");
    const thumb = holder?.querySelector("input[type=range]");
    if (!thumb || (move?.isHeld && !move.byKey && event.type === "keydown")) return;
    const slider = holder.className.match(/st-key-(\S+)-slider-\d+/)[1];
    move = {
      slider,
      thumb,
      isHeld: true,
      byKey: event.type === "keydown",
      from: move?.thumb === thumb ? move.from : stopOf(thumb),
      asked: move?.thumb === thumb ? move.asked : stopOf(thumb),
    };
    thumbMoves.disconnect();
    thumbMoves.observe(thumb, { attributeFilter: ["aria-valuetext"] });
  }

  function release(event) {
    if (!move?.isHeld || move.byKey !== (event.type === "keyup")) return;
    move.isHeld = false;
    endIn(RERUN_STARTS_WITHIN_MS);
  }

  function onRerunEnd() {
    ahead = null;
    if (!move) return;
    if (!move.isHeld) return endIn(CHARTS_ARE_FED_WITHIN_MS);
    move.asked = null; // an earlier rerun has drawn over the preview
    ask();
  }

  function endIn(milliseconds) {
    const ending = move;
    setTimeout(() => {
      if (move !== ending || isRunning()) return;
      move = null;
      thumbMoves.disconnect();
      restore();
    }, milliseconds);
  }

  const stopOf = (thumb) => thumb.getAttribute("aria-valuetext");

  // One request at a time, always for the latest stop.
  let isAsking = false;
  async function ask() {
    if (isAsking) return;
    isAsking = true;
    try {
      while (move?.thumb && move.asked !== stopOf(move.thumb)) {
        move.asked = stopOf(move.thumb);
        await follow(move.thumb, { slider: move.slider, stop: move.asked });
      }
    } catch {
      restore(); // the rerun will bring the answer
    } finally {
      isAsking = false;
      passRelease();
    }
  }

  // A rerun keeps the browser busy for longer than a preview takes, so the slider hears of its release only once the
  // preview in hand is painted. The thumb stays put meanwhile, and a new press ends the wait.
  let lateRelease = null;
  function holdRelease(event) {
    if (!isAsking || lateRelease || !move?.isHeld || move.byKey || !event.isTrusted) return;
    event.stopImmediatePropagation();
    lateRelease = event;
    setTimeout(() => lateRelease === event && passRelease(), RELEASE_WAITS_AT_MOST_MS);
  }

  function passRelease() {
    const event = lateRelease;
    lateRelease = null;
    if (event) (event.target.isConnected ? event.target : app).dispatchEvent(new PointerEvent(event.type, event));
  }

  async function follow(thumb, at) {
    const column = answerColumn(),
      following = [];
    for await (const { busy, texts, charts } of stages(at)) {
      if (move?.thumb !== thumb) return;
      if (busy) return retryIfHeld();
      following.push(...(texts ? showTexts(column, texts) : await showCharts(column, charts)));
      if (texts?.headline) await painted();
    }
    if (move?.thumb !== thumb) return;
    if (!following.length) return restore();
    markBehind([...partsOf(column), boxBeside(thumb)], following);
    await painted();
  }

  const answerColumn = () => document.querySelector(".nh-follows")?.closest(".stColumn");
  const partsOf = (column) => column.querySelectorAll(".stElementContainer:not(.st-key-toolbar *)");

  // The server would work from a deal that lacks an edit which is still on its way.
  const isSettled = () => !isRunning() && !(move && (!move.thumb || move.from !== stopOf(move.thumb)));

  let ahead = null; // the last entry that was asked about, until a rerun outdates the reply
  // Once a rerun has begun, the browser is too busy to take a reply. So it is fetched early, and shown only on entry.
  function askAhead(entry) {
    if (!isSettled() || !answerColumn()) return;
    const key = JSON.stringify(entry);
    if (ahead?.key === key) return ahead.reply;
    const earlier = ahead?.reply,
      asked = (ahead = { key });
    asked.reply = Promise.resolve(earlier) // one request at a time, and only for the latest entry
      .then(async () => (asked === ahead ? (await request(entry)).json() : null))
      .catch(() => null); // there is no preview, and the rerun will bring the answer
    return asked.reply;
  }

  async function enter(entry, stillStands) {
    if (move?.isHeld && !move.byKey) return; // the box lost its focus to a slider, which has the preview now
    const reply = askAhead(entry);
    const entered = (move = {});
    thumbMoves.disconnect();
    endIn(RERUN_STARTS_WITHIN_MS);
    const { texts } = (await reply) ?? {},
      column = answerColumn();
    if (texts && column && move === entered && stillStands()) markBehind([...partsOf(column)], showTexts(column, texts));
  }

  function request(asked) {
    const headers = { "Nodehour-Tab": document.querySelector("[data-tab]")?.dataset.tab };
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    return fetch("_preview", { method: "POST", body: JSON.stringify(asked), headers, signal, redirect: "error" });
  }

  async function* stages(at) {
    const response = await request(at);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  }

  async function retryIfHeld() {
    if (!move.isHeld) return;
    move.asked = null;
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }

  function showTexts(column, texts) {
    const parts = [...column.querySelectorAll(".nh-follows")].filter((part) => Object.hasOwn(texts, part.dataset.part));
    parts.forEach((part) => showText(part, texts[part.dataset.part]));
    return parts;
  }

  async function showCharts(column, rowsByTitle) {
    const titleOf = (chart) => viewOf(chart)?.description();
    const charts = [...column.querySelectorAll(".stVegaLiteChart")].filter((chart) =>
      Object.hasOwn(rowsByTitle, titleOf(chart)),
    );
    await Promise.all(charts.map((chart) => showRows(viewOf(chart), rowsByTitle[titleOf(chart)])));
    return charts;
  }

  function showText(part, markup) {
    if (!replaced.has(part)) {
      const own = [...part.childNodes];
      replaced.set(part, { restore: () => part.replaceChildren(...own) });
    }
    const last = replaced.get(part);
    if (last.markup !== markup) part.innerHTML = last.markup = markup;
  }

  // Streamlit does not hand out its Vega views, but each drawn item leads to its own.
  const viewOf = (chart) => chart.querySelector("svg .root > g")?.__data__?.context?.dataflow;

  function showRows(view, rows) {
    const holds = (shown) => shown.length === view.data("source").length && shown[0] === view.data("source")[0];
    const draw = (shown) => view.data("source", shown).resize().runAsync();
    const last = replaced.get(view),
      isOurs = last && holds(last.rows),
      text = JSON.stringify(rows);
    if (isOurs && last.text === text) return;
    const own = isOurs ? last.own : [...view.data("source")];
    replaced.set(view, { own, rows, text, restore: () => holds(rows) && draw(own) });
    return draw(rows);
  }

  function restore() {
    // A part that the rerun has replaced is off the page, and a chart that it has fed no longer holds our rows.
    replaced.forEach((each) => each.restore());
    replaced.clear();
    markBehind([], []);
  }

  const boxBeside = (thumb) => thumb.closest(".stElementContainer").nextElementSibling;

  function markBehind(elements, following) {
    const behind = new Set(elements.filter((element) => !following.some((part) => element.contains(part))));
    for (const element of new Set([...document.querySelectorAll("[data-behind]"), ...behind]))
      element.toggleAttribute("data-behind", behind.has(element));
  }

  async function painted() {
    await new Promise(requestAnimationFrame);
    // Behind whatever else waits, such as the pointer's next move.
    await (window.scheduler?.postTask(() => {}, { priority: "background" }) ??
      new Promise((resume) => setTimeout(resume)));
  }

  const thumbMoves = new MutationObserver(ask);
  on("start", () => (ahead = null));
  on("end", onRerunEnd);
  addEventListener("pointerup", holdRelease, true);
  addEventListener("pointermove", (event) => lateRelease && event.stopImmediatePropagation(), true);
  for (const name of ["pointerdown", "keydown"]) addEventListener(name, passRelease, true);
  for (const name of ["pointerdown", "keydown"]) addEventListener(name, begin, true);
  for (const name of ["pointerup", "pointercancel", "keyup"]) addEventListener(name, release, true);
  window.nodehourWatchEntries(askAhead, enter);
  return true;
})();
