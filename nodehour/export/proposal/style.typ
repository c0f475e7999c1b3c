// The proposal's colours and small pieces.

#let accent = rgb("#1F6AC2")
#let ink = rgb("#1B2533")
#let grey = rgb("#5B6779")
#let rule = 0.5pt + rgb("#D8DFE8")
#let wash = rgb("#F3F6FA")
#let tones = (feasible: rgb("#00795A"), conditional: rgb("#9A6700"), insufficient: rgb("#B84A00"))

#let quiet(body) = text(fill: grey, size: 7.8pt, body)
#let caption(body) = text(fill: grey, size: 7.2pt, tracking: 0.05em, upper(body))
#let linked(address, name) = if address != none { link(address, text(fill: accent, size: 7.8pt, underline(name))) }

#let badge(state) = if state != none { box(
  fill: tones.at(state).transparentize(88%),
  inset: (x: 7pt, y: 3.5pt),
  radius: 8pt,
  text(fill: tones.at(state), size: 8pt, weight: "bold", upper(state.first()) + state.slice(1)),
) }

#let figures(items, size: 14pt) = grid(
  columns: (1fr,) * calc.max(4, items.len()),
  column-gutter: 8pt,
  ..items.map(item => stack(
    spacing: 5pt,
    quiet(item.label),
    text(size: size, weight: "bold", item.value),
    ..if item.beneath != "" { (quiet(item.beneath),) },
  )),
)

#let finding(item) = {
  let tone = if item.state == "feasible" { rgb("#94A3B8") } else { tones.at(item.state) }
  block(width: 100%, spacing: 4pt, breakable: false, inset: (x: 7pt, y: 4.5pt), stroke: (left: 2pt + tone), fill: tone.transparentize(93%))[
    #item.text #strong(item.fix)
  ]
}

// A table with a header that repeats on each page. Rows are never split.
#let listing(columns, names, align: left, inset: 4.5pt, ..cells) = {
  set table.cell(breakable: false)
  set text(size: 8.5pt)
  table(
    columns: columns,
    align: align,
    stroke: (bottom: rule, rest: none),
    inset: (x: 4pt, y: inset),
    table.header(..names.map(name => table.cell(fill: wash, caption(name)))),
    ..cells,
  )
}

#let group(title, span) = table.header(
  level: 2,
  table.cell(colspan: span, inset: (top: 9pt), text(weight: "bold", fill: accent, title)),
)

#let charts(drawn) = {
  let one(chart) = block(breakable: false, stack(
    spacing: 4pt,
    text(weight: "bold", size: 8.8pt, chart.title),
    image(bytes(chart.svg), format: "svg", width: 100%, alt: chart.title),
  ))
  let rows = ()
  for chart in drawn {
    let waiting = rows.position(row => row.len() == 1 and not row.first().wide)
    if chart.wide or waiting == none { rows.push((chart,)) } else { rows.at(waiting).push(chart) }
  }
  for row in rows {
    let columns = if row.first().wide { 1fr } else { (1fr, 1fr) }
    block(breakable: false, spacing: 12pt, grid(columns: columns, gutter: 12pt, ..row.map(one)))
  }
}
