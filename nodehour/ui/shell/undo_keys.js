// Ctrl or Cmd with Z presses Undo, and with Shift+Z or Y, Redo. A text box keeps these keys for its own typing.
window.nodehourUndoKeys ??= (() => {
  const KEEPS_THE_KEYS =
    'textarea, [contenteditable="true"], .stDialog, ' +
    'input:not([type="range"], [type="checkbox"], [type="radio"], [role="combobox"][aria-expanded="false"])';

  function onKey(event) {
    const key = event.key?.toLowerCase();
    const isRedo = key === "z" ? event.shiftKey : key === "y" && event.ctrlKey;
    if (!(event.ctrlKey || event.metaKey) || event.altKey || !(isRedo || key === "z")) return;
    if (event.target.closest?.(KEEPS_THE_KEYS)) return;
    event.preventDefault();
    document.querySelector(`.st-key-${isRedo ? "redo" : "undo"} button`)?.click();
  }

  addEventListener("keydown", onKey, true);
  return true;
})();
