// A grid's cell editor sets a timer at every key, and the timer of a digit discards the entry if Enter has come before it
// runs, as it does on a busy computer. So the editor hears only of the keys that end an entry.
window.nodehourCellKeys ??= (() => {
  const ENDING = ["Enter", "Tab", "Escape"];
  const onKey = (event) => event.target.matches?.("textarea.gdg-input") && !ENDING.includes(event.key) && event.stopPropagation();
  addEventListener("keydown", onKey, true);
  return true;
})();
