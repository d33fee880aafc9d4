"""The medians of a benchmark's runs, as a table and as a chart."""

import statistics
from dataclasses import dataclass, field, fields
from html import escape

from bench.speed.measure import Cost


@dataclass
class Result:
    job: str
    workload: str
    tool: str
    runs: list[Cost] = field(default_factory=list)

    @property
    def median(self) -> Cost:
        names = (each.name for each in fields(Cost))
        return Cost(*(statistics.median(getattr(run, name) for run in self.runs) for name in names))

    def ratio_to(self, other: "Result") -> float:
        """The machine's speed drifts, so each run is compared with the other's of its round."""
        rounds = zip(self.runs, other.runs, strict=False)
        return statistics.median(own.wall / others.wall for own, others in rounds)


def _groups(results: list[Result]) -> dict[tuple[str, str], list[Result]]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.job):
        groups.setdefault((result.job, result.workload), []).append(result)
    return groups


def table(results: list[Result]) -> str:
    """In Markdown. Times are also given as multiples of Headroom's and of each floor's."""
    floors = sorted({result.tool for result in results if result.tool.startswith("floor")})
    headings = [
        "Wall s",
        "Range",
        *(f"÷ {base}" for base in ("Headroom", *floors)),
        *("Client CPU s", "Server CPU s", "Client MiB", "Server MiB (rise)"),
    ]
    lines = [f"| Job | Tool | {' | '.join(headings)} |", "|---|---|" + "--:|" * len(headings)]
    for (job, workload), group in _groups(results).items():
        by_tool = {result.tool: result for result in group}
        for result in group:
            cost, runs = result.median, [run.wall for run in result.runs]
            cells = [
                f"{job} {workload}" if result is group[0] else "",
                result.tool,
                f"{cost.wall:.2f}",
                f"{min(runs):.1f}–{max(runs):.1f}" if len(runs) > 1 else "one run",
                *(
                    f"{result.ratio_to(by_tool[base]):.2f}" if base in by_tool else ""
                    for base in ("headroom", *floors)
                ),
                f"{cost.client_cpu:.1f}",
                f"{cost.server_cpu:.1f}",
                f"{cost.client_rss:.0f}",
                f"{cost.server_rss:.0f} ({cost.server_rise:.0f})",
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(results: list[Result]) -> str:
    """A panel of bars for each job and workload, each to its own scale."""
    line, label, longest, panel = 18, 170, 170, 460
    parts = []
    bottoms: dict[str, int] = {}
    for (job, workload), group in _groups(results).items():
        y = bottoms.setdefault(job, 0) + 24
        x = 10 + panel * list(bottoms).index(job)
        parts.append(f'<text x="{x}" y="{y}" font-weight="bold">{job} {workload}</text>')
        slowest = max(result.median.wall for result in group)
        for result in group:
            y += line
            cost = result.median
            width = round(longest * cost.wall / slowest) + 1
            fill = {"headroom": "#0b62a4", "floor": "#bbb"}.get(
                result.tool.split(",")[0], "#c2410c"
            )
            parts += [
                f'<text x="{x}" y="{y}">{escape(result.tool)}</text>',
                f'<rect x="{x + label}" y="{y - 11}" width="{width}" height="13" fill="{fill}"/>',
                f'<text x="{x + label + width + 5}" y="{y}">'
                f"{cost.wall:.1f} s, {cost.client_rss:.0f} MiB</text>",
            ]
        bottoms[job] = y + 6
    size = f'width="{panel * len(bottoms) + 10}" height="{max(bottoms.values()) + 8}"'
    font = 'font-family="sans-serif" font-size="13"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
