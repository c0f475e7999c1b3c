// Tells of each entry in a box, a list, a row of segments or a toggle. `onLikely` hears of one that is being typed,
// pointed at or pressed, and `onEntered` of one that the widget has taken. No edit ever waits for a preview.
window.nodehourWatchEntries ??= (onLikely, onEntered) => {
  const WIDGET = ".stElementContainer[class*='st-key-']:has(> .stTextInput, > .stSelectbox, > .stButtonGroup, > .stCheckbox)";
  const BOX = ".stTextInput input";
  const known = new WeakMap(); // what each widget held before the user came to it, or when it was last entered
  const widgetOf = (element) => element?.closest?.(WIDGET);
  const entryIn = (widget, entry) => ({ widget: widget.className.match(/st-key-(\S+)/)[1], entry });
  const segmentsOf = (widget) => [...widget.querySelectorAll("[role=radio]")];

  function read(widget) {
    const input = widget.querySelector("input");
    if (input) return input.type === "checkbox" ? String(input.checked) : input.value;
    const place = segmentsOf(widget).findIndex((segment) => segment.matches("[aria-checked=true]"));
    return place === -1 ? "" : String(place);
  }

  function arrive({ target }) {
    const widget = widgetOf(target);
    if (widget && !known.has(widget)) known.set(widget, read(widget));
  }

  function entered(widget) {
    if (!known.has(widget)) return;
    const entry = read(widget);
    if (entry === known.get(widget)) return;
    known.set(widget, entry);
    onEntered(entryIn(widget, entry), () => !widget.isConnected || read(widget) === entry);
  }

  function likely(widget, entry) {
    if (widget && entry !== known.get(widget)) onLikely(entryIn(widget, entry));
  }

  function onPress({ target }) {
    const option = target.closest?.("[role=option]"),
      segment = target.closest?.("[role=radio]"),
      widget = widgetOf(option ? document.querySelector("[role=combobox][aria-expanded=true]") : segment);
    if (widget) likely(widget, option ? option.textContent : String(segmentsOf(widget).indexOf(segment)));
  }

  function onKey(event) {
    const { target, key } = event;
    if (event.isComposing || !(key === "Enter" || key === " ")) return;
    if (target.matches("[role=radio]")) return onPress(event);
    if (key === "Enter") onLeave(event);
  }

  function onHighlight({ target }) {
    const option = document.getElementById(target.getAttribute("aria-activedescendant"));
    if (option) likely(widgetOf(target), option.textContent);
  }

  const onType = ({ target }) => target.matches(BOX) && likely(widgetOf(target), target.value);
  const onLeave = ({ target }) => target.matches?.(BOX) && entered(widgetOf(target));

  // While a list is open, its text is a search.
  const onPick = ({ target }) =>
    target.matches("[role=combobox][aria-expanded=false], [role=radio], .stCheckbox") && entered(widgetOf(target));

  // On the document, these hear nothing of an event that another script has held back at the window.
  for (const name of ["pointerdown", "focusin", "keydown"]) document.addEventListener(name, arrive, true);
  document.addEventListener("pointerdown", onPress, true);
  document.addEventListener("input", onType, true);
  document.addEventListener("keydown", onKey, true);
  document.addEventListener("focusout", onLeave, true);
  const watch = (attributeFilter, hear) =>
    new MutationObserver((changes) => changes.forEach(hear)).observe(document.body, { subtree: true, attributeFilter });
  watch(["aria-activedescendant"], onHighlight);
  watch(["data-selected", "aria-expanded"], onPick);
};
