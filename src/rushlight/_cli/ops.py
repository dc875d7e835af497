"""`rushlight ops`: the operator table."""

from __future__ import annotations

import argparse
import json

from rushlight._cli import show
from rushlight._dispatch.table import Tag, all_operators


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.add_argument("--tag", choices=[tag.name for tag in Tag], help="only those with this tag")
    parser.add_argument("--views", action="store_true", help="only those whose result is, or may be, a view")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    show(_listing(options.tag and Tag[options.tag], options.views, options.json))
    return 0


def _listing(tag: Tag | None, only_views: bool, as_json: bool) -> str:
    chosen = [
        each
        for each in sorted(all_operators(), key=str)
        if (not tag or tag in each.tags) and (each.is_view or not only_views)
    ]
    if not as_json:
        return "\n".join(f"{each.schema}" + "".join(f"  #{own.name}" for own in each.tags) for each in chosen)
    rows = [
        {
            "name": str(each),
            "schema": str(each.schema),
            "tags": [own.name for own in each.tags],
            "aliasing": each.aliasing.name,
        }
        for each in chosen
    ]
    return json.dumps(rows, indent=1)
