"""Draw a stretch of a trace's GPU streams as SVG. Usage: timeline.py TRACE.json OUT.svg TITLE"""

import json
import sys
from pathlib import Path

COLOURS = {"upload": "#2a78b8", "kernel": "#d9631e", "download": "#3a9a5c"}
CHUNKS = range(12, 18)  # Well after the pipeline has filled.
LEFT, WIDTH, ROW = 80, 660, 28


def main() -> None:
    trace, out, title = sys.argv[1:]
    events = json.loads(Path(trace).read_text())["traceEvents"]
    events = [e for e in events if e["ph"] == "X" and e["name"] in COLOURS]
    # A trace of `pinpoly bench` holds several passes. Of each chunk, the last is drawn.
    last = {(e["args"]["chunk"], e["name"]): e for e in events}
    shown = [e for (chunk, _), e in last.items() if chunk in CHUNKS]
    begin, end = min(e["ts"] for e in shown), max(e["ts"] + e["dur"] for e in shown)
    streams = sorted({e["tid"] for e in shown})
    bottom = 34 + ROW * len(streams)

    def text(x: float, y: float, words: object, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{words}</text>'

    shapes = [text(10, 20, title, ' font-weight="bold"')]
    shapes += [text(10, 50 + ROW * row, f"stream {row}") for row in range(len(streams))]
    for (chunk, name), e in last.items():
        times = e["ts"], e["ts"] + e["dur"]
        left, right = (LEFT + WIDTH * min(max((t - begin) / (end - begin), 0), 1) for t in times)
        top = 34 + ROW * streams.index(e["tid"])
        if left < right:
            place = f'x="{left:.1f}" y="{top}" width="{right - left:.1f}" height="22"'
            shapes.append(f'<rect {place} fill="{COLOURS[name]}" stroke="#fff"/>')
        if right - left > 20:
            shapes.append(text(left + 3, top + 16, chunk, ' fill="#fff"'))
    for i, name in enumerate(n for n in COLOURS if any(e["name"] == n for e in shown)):
        shapes.append(text(300 + 90 * i, bottom + 14, f"■ {name}", f' fill="{COLOURS[name]}"'))
    shapes.append(text(LEFT, bottom + 14, 0))
    shapes.append(text(LEFT + WIDTH, bottom + 14, f"{end - begin:.0f} µs", ' text-anchor="end"'))
    size = f'width="{LEFT + WIDTH + 10}" height="{bottom + 24}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    Path(out).write_text("\n".join([svg, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()
