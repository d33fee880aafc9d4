"""Sums up JUnit reports: lists what was skipped and what failed, and ends with the totals.

The exit status is 0 if something passed and nothing failed.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--broken", nargs="*", default=[], help="failed steps, such as a build")
    parser.add_argument("--skipped", nargs="*", default=[], help="steps that could not run")
    arguments = parser.parse_args()

    passed, failed, skipped = 0, arguments.broken, Counter[str](arguments.skipped)
    for report in sorted(arguments.folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            skip = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                failed.append(f"{report.stem}: {case.get('name')}")
            elif skip is not None or case.get("status") == "disabled":
                skipped["disabled" if skip is None else skip.get("message", "")] += 1
            else:
                passed += 1

    print()
    for reason, count in skipped.items():
        print(f"SKIPPED ({count}) {reason}")
    for name in failed:
        print(f"FAILED {name}")
    print(f"{passed} passed, {len(failed)} failed, {skipped.total()} skipped")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
