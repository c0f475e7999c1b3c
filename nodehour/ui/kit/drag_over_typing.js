// Pressing a slider takes the focus from the box beside it. The box would report what was typed, and the rerun would
// replace the thumb in mid-drag. So the box hears of it only on release, and only if the thumb has stayed where it was.
window.nodehourDragsWin ??= (() => {
  let held = null;

  function press(event) {
    const slider = event.target.closest?.(".stSlider"),
      box = document.activeElement;
    if (!slider?.closest(".stElementContainer").nextElementSibling?.contains(box) || !box.matches("[type=text]")) return;
    const thumb = slider.querySelector("input[type=range]");
    held = { box, thumb, stop: thumb.value };
  }

  function release() {
    if (!held) return;
    const { box, thumb, stop } = held;
    held = null;
    if (thumb.value === stop && box !== document.activeElement)
      box.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
  }

  addEventListener("pointerdown", press, true);
  addEventListener("focusout", (event) => event.target === held?.box && event.stopImmediatePropagation(), true);
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, release, true);
  return true;
})();
