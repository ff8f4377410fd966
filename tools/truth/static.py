"""`lint` on betsy's processes: each invalid one breaks the rule that its name gives, and the others break none."""

from collections import Counter
from pathlib import Path

import verify
from tools.truth.betsy import FILES, GROUPS


def main(checkout: Path) -> bool:
    counts: Counter[str] = Counter()
    for path in sorted((checkout / FILES / "sa-rules").rglob("*.bpel")):
        rules = {finding["rule"] for finding in verify.lint(path).findings if finding["level"] == "error"}
        outcome = "by its own rule" if path.name[:7] in rules else "by another rule" if rules else "not at all"
        counts[f"invalid processes found {outcome}"] += 1
        if path.name[:7] not in rules:
            print(f"{path.name}: found {outcome} {' '.join(sorted(rules))}")
    # The valid processes import from the folder above their own, so that is their project.
    valid = {str(checkout / FILES / folder) for folder in GROUPS.values()}
    wrong = [one for one in verify.lint(checkout / FILES).findings if str(Path(one["file"]).parent) in valid]
    for finding in wrong:
        print(f"{finding['file']}:{finding['line']}: {finding['rule']}: {finding['message']}")
    counts["valid processes"] = sum(len(list(Path(folder).glob("*.bpel"))) for folder in valid)
    counts["findings in valid processes"] = len(wrong)
    for name, count in counts.items():
        print(f"{count:5} {name}")
    return not (wrong or counts["invalid processes found not at all"])
