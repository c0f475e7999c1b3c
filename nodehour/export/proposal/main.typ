// The proposal. Every word and figure comes from the JSON that export/pdf.py passes in, as plain strings.

#import "style.typ": *
#let deal = json(bytes(sys.inputs.proposal))
#let name = "GPU infrastructure proposal"

#set document(title: name, author: if deal.reseller == none { () } else { deal.reseller })
#set text(font: deal.font, size: 9.3pt, fill: ink, lang: "en", hyphenate: false)
#set par(leading: 0.55em, spacing: 0.9em)
#let running(words) = if words == none { none } else if words.clusters().len() > 45 {
  words.clusters().slice(0, 44).join() + "…"
} else { words }
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 20mm, bottom: 20mm),
  header: context if counter(page).get().first() > 1 {
    quiet[#running(deal.reseller) #h(1fr) #(deal.customer, deal.reference).filter(each => each != none).map(running).join(" · ")]
  },
  footer: context quiet[#deal.notice #h(1fr) #counter(page).display("1 / 1", both: true)],
)
#show heading.where(level: 1): it => block(above: 22pt, below: 10pt, sticky: true, text(size: 15pt, fill: accent, it.body))
#show heading.where(level: 2): it => block(above: 14pt, below: 7pt, sticky: true, text(size: 10.5pt, it.body))
// A very long word may break anywhere, so that it stays inside its column.
#show regex("[!-~]{34,}"): it => it.text.clusters().map(box).join()

// Page one: who it is from and for, and the answer.
#grid(
  columns: (auto, 1fr),
  column-gutter: 14pt,
  align: (left + horizon, right + horizon),
  if deal.logo.len() > 0 {
    let logo(..size) = image(bytes(deal.logo), format: "png", alt: "Logo", ..size)
    context if measure(logo(height: 14mm)).width > 60mm { logo(width: 60mm) } else { logo(height: 14mm) }
  },
  if deal.reseller != none { text(size: 12pt, weight: "bold", deal.reseller) },
)
#v(8pt)
#text(size: 24pt, weight: "bold", name)
#v(-10pt)
#line(length: 100%, stroke: 1.5pt + accent)
#{
  let facts = (("Prepared for", deal.customer), ("Reference", deal.reference), ("Date", deal.date))
  let given = facts.filter(fact => fact.last() != none)
  grid(
    columns: given.map(fact => if fact.first() == "Prepared for" { 2fr } else { 1fr }),
    column-gutter: 12pt,
    ..given.map(fact => stack(spacing: 5pt, caption(fact.first()), text(size: 11pt, fact.last()))),
  )
}
#if deal.font_warning != none { finding((state: "conditional", text: deal.font_warning, fix: "")) }
#if deal.charts == none { text(size: 9pt, "This copy has no charts, because they could not be drawn.") }
#v(8pt)

#for sheet in deal.sheets {
  let open = sheet.findings.filter(item => item.state != "feasible")
  block(width: 100%, fill: wash, radius: 4pt, inset: 12pt, spacing: 9pt, breakable: false, {
    grid(columns: (1fr, auto), align: horizon, caption(sheet.title), badge(sheet.state))
    block(above: 6pt, below: 11pt, text(size: 13pt, weight: "bold", sheet.answer))
    figures(sheet.figures)
    if open.len() > 0 {
      block(above: 10pt, text(size: 8.3pt, fill: tones.at(open.first().state))[
        #open.first().text #open.first().fix #if open.len() > 1 [(#(open.len() - 1) more inside.)]
      ])
    }
  })
}
#if deal.bom != none and deal.bom.priced {
  block(width: 100%, stroke: 1pt + accent, radius: 4pt, inset: 11pt, text(size: 12pt, weight: "bold", deal.bom.total))
}
#if deal.questions.len() > 0 {
  block(above: 16pt, breakable: false, {
    caption("To settle next")
    enum(..deal.questions.slice(0, calc.min(deal.questions.len(), calc.max(3, 9 - 2 * deal.sheets.len()))))
  })
}
#v(1fr)
#block(breakable: false, {
  caption("Contents")
  set text(size: 8.8pt)
  outline(title: none, depth: 1)
})
#pagebreak()

#for sheet in deal.sheets {
  heading(sheet.title)
  block(sticky: true)[#text(size: 11pt, weight: "bold", sheet.answer) #h(4pt) #box(baseline: 25%, badge(sheet.state))]
  if sheet.comparisons.len() > 0 { par(sheet.comparisons.join(" ")) }
  block(above: 10pt, sheet.findings.map(finding).join())
  v(6pt)
  if deal.charts != none { charts(deal.charts.at(sheet.name)) }
  if sheet.site.len() > 0 {
    block(width: 100%, fill: wash, radius: 4pt, inset: 10pt, breakable: false, figures(sheet.site, size: 11.5pt))
  }
  for (title, apart) in (("Software on the GPU machines", false), ("Management, apart from the GPU machines", true)) {
    let programs = sheet.software.filter(program => program.apart == apart)
    if programs.len() > 0 {
      heading(level: 2, title)
      show table: block.with(breakable: false)
      listing(
        (2.2fr, 1.1fr, auto, 2fr),
        ("Software", "Kind", if apart { "Nodes" } else { "Least nodes" }, "Takes on each node"),
        ..programs
          .map(program => (
            [#program.name #if program.needed_by != "" [\ #quiet[Needed by #program.needed_by]]],
            program.kind,
            str(program.nodes),
            program.takes,
          ))
          .flatten(),
      )
    }
  }
  if sheet.command != "" {
    heading(level: 2, "Launching one replica")
    block(width: 100%, fill: wash, radius: 4pt, inset: 8pt, breakable: sheet.command.contains("\n\n"), text(size: 9pt, raw(sheet.command, block: true)))
  }
}

= Assumptions and open questions
#if deal.questions.len() == 0 [No question is open.] else { enum(..deal.questions) }

#block(sticky: true, quiet[A figure marked “not stated” is a default or comes from the catalogue. Please correct any that is wrong.])
#{
  let cells(line) = (
    line.label,
    [#line.value #quiet[#line.range · #box(line.basis)] #linked(line.link, line.link_kind)],
  )
  listing(
    (1fr, 1.25fr, 1fr, 1.25fr),
    ("Assumption", "Value") * 2,
    inset: 3.5pt,
    ..deal
      .sheets
      .filter(sheet => sheet.assumptions.len() > 0)
      .map(sheet => (
        group(sheet.title, 4),
        sheet.assumptions.map(cells),
        if calc.odd(sheet.assumptions.len()) { ([], []) } else { () },
      ))
      .flatten(),
  )
}

#if deal.bom != none {
  let bom = deal.bom
  let prices = if bom.priced { ("Unit, " + bom.currency, "Total, " + bom.currency) } else { () }
  heading("Bill of materials")
  block(sticky: true, quiet[Only a code that was read in the vendor’s own document is verified. Confirm the others before ordering.])
  let cells(row) = (
    if row.ordered [#strong(row.description) \ #quiet(row.reason)] else [#row.description #quiet[· #row.reason]],
    row.quantity,
    {
      if row.code != none [#row.code \ #quiet[#row.code_kind ·] ]
      text(size: 7.8pt, fill: if row.status == "verified" { tones.feasible } else { tones.conditional }, if row.code == none { row.status } else { box(row.status) })
      if row.link != none [ #quiet[·] #box(linked(row.link, row.link_kind))]
    },
    ..if bom.priced { ([#row.unit_price #if row.discount != "" [\ #quiet(row.discount)]], row.total) },
  )
  listing(
    (1fr, auto, 45mm) + (auto,) * prices.len(),
    ("Item, and why", "Quantity", "Code") + prices,
    align: (left, right, left, right, right),
    ..bom.groups.map(each => (group(each.title, 3 + prices.len()), each.rows.map(cells))).flatten(),
  )
  align(right, text(size: 11pt, weight: "bold", bom.total))
  align(right, quiet(bom.coverage))
}

#block(breakable: false, above: 22pt)[
  = What is not covered
  #list(
    ..deal
      .sheets
      .filter(sheet => sheet.left_out != "")
      .dedup(key: sheet => sheet.left_out)
      .map(sheet => [*#sheet.part.* #sheet.left_out]),
    [No state certifies compatibility, availability or latency under load.],
  )
]

= The working
#listing(
  (1.25fr, 1fr, 3fr),
  ("Line", "Value", "Formula, and the same with its numbers"),
  inset: 3.5pt,
  ..deal
    .sheets
    .map(sheet => sheet.working)
    .flatten()
    .map(chapter => (
      group(chapter.title, 3),
      chapter.lines.map(line => (
        line.label,
        [#strong(line.value) #if line.range != "" [\ #quiet(line.range)] #if line.basis != "calculated" [\ #quiet(line.basis)]],
        [#quiet(line.formula) #linked(line.link, line.link_kind) \ #line.working],
      )),
    ))
    .flatten(),
)
