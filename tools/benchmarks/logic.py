"""The mu-calculus beside mCRL2's `lts2pbes` and `pbessolve`, and a protocol with data beside `mcrl22lps` and `lps2lts`.

The peer gets its own binary format, made beforehand, while `verify` reads the text of an `.aut` file. `lps2lts` runs
with `--cached`, and writes no file.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import verify
from tools.benchmarks.harness import Case, Peer, Scale

FORMULAS = {
    "no deadlock": ("[true*]<true>true", "holds"),
    "delivery stays possible": ("[true*]forall d:D. [put(d)]<true*.get(d)>true", "holds"),
    "often": ("nu X. mu Y. <get(d0)>X || <!get(d0)>Y", "holds"),
    "always often": ("nu X. mu Y. [get(d0)]X && [!get(d0)]Y", "fails"),
    "often if enabled": (
        "[true*] nu X. mu Y. nu Z. ([put(d0)]X && ([put(d0)]false || [!put(d0)]Y) && [!put(d0)]Z)",
        "fails",
    ),
}
_ANSWERS = {"true": "holds", "false": "fails"}


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    """At the large scale the formulas meet about two million transitions."""
    links, values = {"small": (1, 2), "large": (3, 5), "huge": (4, 3)}[scale]
    (folder / "links.ccs").write_text(_pseuco(links, values))
    (folder / "links.mcrl2").write_text(_mcrl2(links, values))
    generate = [["mcrl22lps", "links.mcrl2", "links.lps"], ["lps2lts", "--cached", "links.lps"]]
    yield Case(f"protocol, {links} links of {values} values", ["info", "links.ccs"], "holds", Peer("mCRL2", generate))

    links, values = {"small": (1, 2), "large": (3, 9), "huge": (4, 4)}[scale]
    if not (folder / "links.aut").exists():
        lts = verify.parse(_pseuco(links, values)).lts()
        names = [f"{action[:3]}(d{action[4:]})" for action in lts.actions]
        verify.convert(lts.renamed(names), output=folder / "links.aut")
    if shutil.which("ltsconvert") and not (folder / "links.lts").exists():
        sort = "|".join(f"d{value}" for value in range(values))
        (folder / "data.mcrl2").write_text(f"sort D = struct {sort}; act put, get: D; init delta;")
        subprocess.run(["mcrl22lps", "data.mcrl2", "data.lps"], cwd=folder, check=True)
        subprocess.run(["ltsconvert", "--lps=data.lps", "links.aut", "links.lts"], cwd=folder, check=True)
    for name, (formula, expected) in FORMULAS.items():
        (folder / (file := f"{name.replace(' ', '-')}.mcf")).write_text(formula)
        equations = file.replace(".mcf", ".pbes")
        commands = [["lts2pbes", f"--formula={file}", "links.lts", equations], ["pbessolve", equations]]
        peer = Peer("mCRL2", commands, lambda output: _ANSWERS.get("".join(output.split()[-1:]), "error"))
        yield Case(name, ["hml", "links.aut", "--formula-file", file], expected, peer)


def _pseuco(links: int, values: int) -> str:
    """Alternating bit protocols in a row, each over a wire that loses messages."""
    ends = ["put", *(f"mid{link}" for link in range(1, links)), "get"]
    row = " | ".join(f"Link[{ends[link]}, {ends[link + 1]}]" for link in range(links))
    return f"""
range D := 0..{values - 1}
Sender[in, b] := in?d:D.Sending[in, b, d]
Sending[in, b, d] := send!(2 * d + b).(acked?.Sender[in, 1 - b] + lost?.Sending[in, b, d])
Wire := send?m.(i.arrive!m.Wire + i.lost!.Wire) + ack?.(i.acked!.Wire + i.lost!.Wire)
Receiver[out, b] := arrive?m.(when (m % 2 == b) out!(m / 2).ack!.Receiver[out, 1 - b]
                            + when (m % 2 != b) ack!.Receiver[out, b])
Link[in, out] := (Sender[in, 0] | Wire | Receiver[out, 0]) \\ {{send, arrive, ack, acked, lost}}
({row}) \\ {{*, put, get}}
"""


def _mcrl2(links: int, values: int) -> str:
    """The same, with the link's number as the first argument of each action."""
    valued, plain = ("send", "arrive", "mid"), ("ack", "acked", "lost")
    pairs = ", ".join(f"s_{name}|r_{name} -> {name}" for name in (*valued, *plain))
    inner = ", ".join((*valued, *plain))
    parts = " || ".join(f"Sender({k}, 0) || Wire({k}) || Receiver({k}, 0)" for k in range(links))
    return f"""
act put, get: Nat;
    {", ".join(f"{end}{name}" for name in valued for end in ("", "s_", "r_"))}: Nat # Nat;
    {", ".join(f"{end}{name}" for name in plain for end in ("", "s_", "r_"))}: Nat;
proc Sender(k, b: Nat) = sum d: Nat. (d < {values}) -> ((k == 0) -> put(d) <> r_mid(k, d)).Sending(k, b, d);
     Sending(k, b, d: Nat) =
       s_send(k, 2 * d + b).(r_acked(k).Sender(k, (b + 1) mod 2) + r_lost(k).Sending(k, b, d));
     Wire(k: Nat) = sum m: Nat. r_send(k, m).(tau.s_arrive(k, m) + tau.s_lost(k)).Wire(k)
       + r_ack(k).(tau.s_acked(k) + tau.s_lost(k)).Wire(k);
     Receiver(k, b: Nat) = sum m: Nat. r_arrive(k, m).((m mod 2 == b)
       -> ((k == {links - 1}) -> get(m div 2) <> s_mid(k + 1, m div 2)).s_ack(k).Receiver(k, (b + 1) mod 2)
       <> s_ack(k).Receiver(k, b));
init hide({{{inner}}}, allow({{put, get, {inner}}}, comm({{{pairs}}}, {parts})));
"""
