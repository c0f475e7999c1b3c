// The picture of the machines, or one sheet's charts, alone on a page of their own height. Word takes it as a PNG.

#import "style.typ": *
#let given = json(bytes(sys.inputs.content))
#set page(width: 174mm, height: auto, margin: 1pt)
#set text(font: given.font, size: 9.5pt, fill: ink)
#if "picture" in given { picture(given.picture) } else { charts(given.charts) }
