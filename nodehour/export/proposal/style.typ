// The proposal's colours and small pieces.

#let accent = rgb("#1F6AC2")
#let ink = rgb("#1B2533")
#let grey = rgb("#5B6779")
#let rule = 0.5pt + rgb("#D8DFE8")
#let wash = rgb("#F3F6FA")
#let tones = (feasible: grey, conditional: rgb("#8A5C00"), insufficient: rgb("#B84A00"))

#let quiet(body) = text(fill: grey, size: 7.8pt, body)
#let caption(body) = text(fill: grey, size: 7.2pt, tracking: 0.05em, upper(body))

#let paragraph(item) = {
  if item.style == "lead" { block(inset: (top: 10pt, bottom: 4pt), text(size: 14pt, weight: "bold", item.text)) }
  else if item.style == "code" {
    block(width: 100%, fill: wash, radius: 3pt, inset: 6pt, text(size: 8.5pt, raw(item.text, block: true)))
  } else if item.style == "strong" { strong(item.text) }
  else if item.style == "quiet" { text(fill: grey, size: 8.3pt, item.text) }
  else { item.text }
}

#let figures(items) = block(width: 100%, fill: wash, radius: 4pt, inset: 11pt, breakable: false, grid(
  columns: (1fr,) * calc.max(3, items.len()),
  column-gutter: 8pt,
  ..items.map(item => stack(
    spacing: 5pt,
    quiet(item.label),
    text(size: 13.5pt, weight: "bold", item.value),
    ..if item.beneath != "" { (quiet(item.beneath),) },
  )),
))

#let callout(item) = {
  let tone = tones.at(item.state)
  block(width: 100%, spacing: 6pt, breakable: false, inset: (x: 7pt, y: 5pt), stroke: (left: 2pt + tone), fill: tone.transparentize(93%))[
    #set text(size: 9pt)
    #text(fill: tone, weight: "bold", item.label + ".") #item.text
  ]
}

#let cell(given) = {
  if given.is_strong { strong(given.text) } else { given.text }
  if given.link != none [ #box(link(given.link, text(fill: accent, size: 7.5pt, underline(given.link_name))))]
  if given.note != "" [\ #quiet(given.note)]
}

// A table with a header that repeats on each page. Rows are never split, and nor is a short table.
#let listing(item) = block(breakable: item.is_dense or item.rows.len() > 4, {
  set table.cell(breakable: false)
  set text(size: if item.is_dense { 8pt } else { 9pt })
  let span = item.columns.len()
  table(
    columns: item.columns.map(column => column.width * 1fr),
    align: item.columns.map(column => if column.holds_numbers { right } else { left }),
    stroke: (bottom: rule, rest: none),
    inset: (x: 5pt, y: if item.is_dense { 3.2pt } else { 5pt }),
    table.header(..item.columns.map(column => table.cell(fill: wash, caption(column.title)))),
    ..item.rows.map(row => if row.len() == 1 {
      table.header(level: 2, table.cell(colspan: span, inset: (top: 8pt), text(weight: "bold", fill: accent, row.first().text)))
    } else { row.map(cell) }).flatten(),
  )
})

// Each machine is a case with a square for each GPU, filled where it is in use.
#let picture(item) = for row in item.rows {
  let gpu(is-used) = rect(width: 9pt, height: 9pt, radius: 1.5pt, stroke: 0.7pt + accent, fill: if is-used { accent } else { white })
  let machine((gpus, in-use)) = box(fill: wash, stroke: 0.8pt + grey, radius: 3pt, inset: 5pt, baseline: 35%, grid(
    columns: calc.clamp(gpus, 1, 8), gutter: 2.5pt, ..range(gpus).map(place => gpu(place < in-use)),
  ))
  block(breakable: false, spacing: 10pt, grid(
    columns: (55mm, 1fr), column-gutter: 10pt, align: horizon,
    [#strong(row.title) \ #text(fill: grey, size: 8.5pt, row.caption)],
    [#row.machines.map(machine).join([ ]) #h(3pt) #row.more],
  ))
}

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
