// Tab goes from an open menu's button into the menu, which Streamlit puts after everything else on the page.
window.nodehourMenuKeys ??= (() => {
  function onKey(event) {
    if (event.key !== "Tab" || event.shiftKey || !event.target.matches?.('.stPopover [aria-expanded="true"]')) return;
    const inside = document.querySelectorAll('[data-testid="stPopoverBody"] :is(a[href], button, input):not(:disabled)');
    const first = [...inside].find((each) => each.checkVisibility());
    if (!first) return;
    event.preventDefault();
    first.focus();
  }

  addEventListener("keydown", onKey, true);
  return true;
})();
