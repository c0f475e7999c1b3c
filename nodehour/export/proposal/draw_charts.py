"""Turns a JSON list of Vega-Lite specs on standard input into a JSON list of SVG drawings.

It runs as a process of its own. The JavaScript engine takes 200 MB, grows with each chart, and gives nothing back.
"""

import json
import sys

if __name__ == "__main__":
    import vl_convert

    json.dump([vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]) for spec in json.load(sys.stdin)], sys.stdout)
