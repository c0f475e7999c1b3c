// Streamlit puts the help of a tick box or a toggle inside its label, so that asking what it does would switch it.
window.nodehourHelpOnlyHelps ??= (() => {
  function keepFromLabel(event) {
    const help = event.target.closest?.(".stCheckbox [data-testid=stTooltipIcon]");
    if (!help || (event.key && event.key !== "Enter" && event.key !== " ")) return;
    event.stopPropagation();
    if (event.type === "click") event.preventDefault();
  }

  for (const type of ["pointerdown", "mousedown", "click", "keydown"]) addEventListener(type, keepFromLabel, true);
  return true;
})();
