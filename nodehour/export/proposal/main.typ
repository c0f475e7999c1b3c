// The proposal. Every word and figure comes from the JSON that export/pdf.py passes in, as plain strings.

#import "style.typ": *
#let deal = json(bytes(sys.inputs.content))

#set document(title: deal.title, author: if deal.reseller == none { () } else { deal.reseller })
#set text(font: deal.font, size: 9.5pt, fill: ink, lang: "en", hyphenate: false)
#set par(leading: 0.55em, spacing: 0.9em)
#let running(words) = if words == none { none } else if words.clusters().len() > 45 {
  words.clusters().slice(0, 44).join() + "…"
} else { words }
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 18mm, bottom: 18mm),
  header: context if counter(page).get().first() > 1 {
    quiet[#running(deal.reseller) #h(1fr) #deal.running.map(running).join(" · ")]
  },
  footer: context quiet[#deal.notice #h(1fr) #counter(page).display("1 / 1", both: true)],
)
#show heading.where(level: 1): it => block(above: 18pt, below: 9pt, sticky: true, text(size: 13pt, fill: accent, it.body))
#show heading.where(level: 2): it => block(above: 14pt, below: 7pt, sticky: true, text(size: 10.5pt, it.body))
// A very long word may break anywhere, so that it stays inside its column.
#show regex("[!-~]{34,}"): it => it.text.clusters().map(box).join()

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
#block(above: 14pt, below: 10pt, text(size: 22pt, weight: "bold", deal.title))
#line(length: 100%, stroke: 1.5pt + accent)
#grid(
  columns: deal.particulars.map(each => if each.label == "Prepared for" { 2fr } else { 1fr }),
  column-gutter: 12pt,
  ..deal.particulars.map(each => stack(spacing: 5pt, caption(each.label), text(size: 10.5pt, each.value))),
)

#for (place, item) in deal.blocks.enumerate() {
  let next = deal.blocks.at(place + 1, default: (kind: none))
  if item.kind == "Heading" {
    if item.starts_page { pagebreak() }
    heading(level: item.level, item.text)
  } else if item.kind == "Paragraph" {
    // A sentence that introduces something stays on its page.
    let ends_section = next.kind == none or (next.kind == "Heading" and next.level == 1)
    block(sticky: item.style in ("plain", "strong") and not ends_section, paragraph(item))
  } else if item.kind == "Callout" { callout(item) }
  else if item.kind == "Figures" { figures(item.items) }
  else if item.kind == "Table" { listing(item) }
  else if item.kind == "Picture" { picture(item) }
  else if item.kind == "ChartsOf" { charts(deal.charts.at(item.sheet)) }
}
