// Returns each visible piece of text with its WCAG contrast ratio, from computed styles.
() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const known = new Map();
  const rgba = (colour) => {
    if (!known.has(colour)) {
      pen.clearRect(0, 0, 1, 1);
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
      known.set(colour, [...pen.getImageData(0, 0, 1, 1).data].map((part) => part / 255));
    }
    return known.get(colour);
  };
  const over = (below, colour, opacity) => {
    const top = rgba(colour), alpha = top[3] * opacity;
    return below.map((part, place) => part * (1 - alpha) + top[place] * alpha);
  };
  const linear = (part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4;
  const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);

  const barUnder = (label) => {
    const box = label.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
    return [...label.ownerSVGElement.querySelectorAll(".role-mark.mark-rect path")].findLast((bar) => {
      const {left, right, top, bottom} = bar.getBoundingClientRect();
      return left < x && x < right && top < y && y < bottom;
    });
  };

  const measure = (element, text, pseudo) => {
    const outermostFirst = [];
    for (let each = element; each; each = each.parentElement) outermostFirst.unshift(each);
    let ground = [1, 1, 1], opacity = 1;
    for (const each of outermostFirst) {
      const style = getComputedStyle(each);
      opacity *= style.opacity;
      // A slider's figure stands above the thumb that holds it.
      if (!element.closest('[data-testid="stSliderThumbValue"]') || each.offsetHeight > 20)
        ground = over(ground, style.backgroundColor, opacity);
    }
    const style = getComputedStyle(element, pseudo), inChart = element instanceof SVGElement;
    if (pseudo) opacity *= style.opacity;
    const bar = inChart && barUnder(element), fill = bar && getComputedStyle(bar);
    if (fill && fill.fill !== "none") ground = over(ground, fill.fill, fill.opacity * fill.fillOpacity);
    const colour = inChart ? style.fill : style.color;
    const [dark, light] = [ground, over(ground, colour, opacity * (inChart ? style.fillOpacity : 1))].map(luminance).sort();
    return {text: text.trim().slice(0, 40), colour, opacity, inChart, ratio: (light + 0.05) / (dark + 0.05)};
  };

  const found = [];
  for (const element of document.body.querySelectorAll("*")) {
    // WCAG exempts disabled controls, and an icon's text is only its name in a font.
    if (element.closest(':disabled, [data-testid="stIconMaterial"], script, style')) continue;
    if (!element.checkVisibility({opacityProperty: true, visibilityProperty: true})) continue;
    const text = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data).join("");
    if (text.trim()) found.push(measure(element, text));
    if (element.placeholder && !element.value) found.push(measure(element, element.placeholder, "::placeholder"));
    if (element.matches("input[type=text]") && element.value) found.push(measure(element, element.value));
    if (element.matches(".nh-how") || element.dataset.column) found.push(measure(element, "before " + text, "::before"));
  }
  return found;
}
