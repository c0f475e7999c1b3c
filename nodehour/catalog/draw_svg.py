"""Run as a process of its own: an SVG on standard input, a PNG on standard output.

A few bytes of SVG can make the renderer abort, run for minutes or take gigabytes, and the server must outlive that.
"""

import sys
from contextlib import suppress

_MAX_MEMORY_BYTES = 1_000_000_000
_PAGE = b"""#set page(width: auto, height: auto, margin: 0pt, fill: none)
#let logo(..size) = image(bytes(sys.inputs.svg), format: "svg", ..size)
#context if measure(logo()).width > 3 * measure(logo()).height { logo(width: 900pt) } else { logo(height: 300pt) }"""

if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # only Linux enforces it
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    import typst

    compiler = typst.Compiler(_PAGE, root=".", sys_inputs={"svg": sys.stdin.buffer.read().decode()})
    drawn = compiler.compile(format="png", ppi=72)
    assert isinstance(drawn, bytes)
    sys.stdout.buffer.write(drawn)
