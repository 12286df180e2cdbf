"""What each function costs according to the compiler: reads, with readelf, an object built with
-ffunction-sections -fdata-sections, where each function and variable has a section of its own."""

import re
import subprocess
from collections import Counter, defaultdict, namedtuple

Section = namedtuple("Section", "name offset size entry flags info")
Symbol = namedtuple("Symbol", "name value type section")
Cost = namedtuple("Cost", "code unwind data_own data_shared")

SECTION = re.compile(
    r"\[ *(\d+)\] (\S+) +(?:\S+) +\w{16} (\w+) (\w+) (\w+) +([A-Za-z]*) +\d+ +(\d+) +\d+$", re.M
)
SYMBOL = re.compile(r"^ *\d+: (\w{16}) +\S+ (\w+) +\w+ +\w+ +(\w+) ?(.*)$", re.M)
RELOCATION = re.compile(r"^(\w{16}) +(\w{8})\w{8} R_\w+ .* ([+-]) (\w+)$", re.M)
FDE = re.compile(r"^(\w{8}) (\w{16}) \w+ FDE", re.M)


def readelf(option, path):
    return subprocess.run(
        ["readelf", "-W", option, path], capture_output=True, text=True, check=True
    ).stdout


class Sectioned:
    def __init__(self, path):
        self.path = path
        self.bytes = path.read_bytes()
        self.sections = {
            int(index): Section(name, int(offset, 16), int(size, 16), int(entry, 16), flags, info)
            for index, name, offset, size, entry, flags, info in SECTION.findall(
                readelf("-S", path)
            )
        }
        self.symbols = [
            Symbol(name, int(value, 16), kind, int(section) if section.isdigit() else None)
            for value, kind, section, name in SYMBOL.findall(readelf("-s", path))
        ]
        self.relocations = defaultdict(list)
        by_offset = {s.offset: s for s in self.sections.values() if s.name.startswith(".rela")}
        for block in readelf("-r", path).split("Relocation section ")[1:]:
            target = int(by_offset[int(re.search(r"offset (\w+)", block)[1], 16)].info)
            for offset, symbol, sign, addend in RELOCATION.findall(block):
                self.relocations[target].append(
                    (int(offset, 16), self.symbols[int(symbol, 16)], int(sign + addend, 16))
                )

    def piece(self, symbol, addend):
        """(section, offset, size) of the data that a relocation leads to, or None."""
        section = self.sections.get(symbol.section)
        if not section or "A" not in section.flags or "X" in section.flags:
            return None
        if "M" not in section.flags:
            return symbol.section, 0, section.size
        start = symbol.value + (addend if symbol.type == "SECTION" else 0)
        size = section.entry
        while "S" in section.flags and any(
            self.bytes[section.offset + start + size - section.entry:][: section.entry]
        ):
            size += section.entry
        return symbol.section, start, size

    def reach(self, relocations):
        found, pending = set(), list(relocations)
        while pending:
            piece = self.piece(*pending.pop()[1:])
            if piece and piece not in found:
                found.add(piece)
                pending += self.relocations[piece[0]]
        return found

    def fdes(self):
        """For each code section, the size of its FDEs and their relocations."""
        sizes, relocations = Counter(), defaultdict(list)
        for index, section in self.sections.items():
            if section.name != ".eh_frame":
                continue
            for start, length in FDE.findall(readelf("-wf", self.path)):
                start, size = int(start, 16), int(length, 16) + 4
                inside = [r for r in self.relocations[index] if start <= r[0] < start + size]
                sizes[inside[0][1].section] += size
                relocations[inside[0][1].section] += inside
        return sizes, relocations

    def costs(self):
        """Maps each function's names, as a frozenset, to its Cost. Its data figures are None if it
        uses a section in which the compiler still pools the nameless data of several."""
        names = defaultdict(set)
        for symbol in self.symbols:
            if symbol.type == "FUNC" and symbol.section:
                names[symbol.section].add(symbol.name)
        body_of = {name: index for index in names for name in names[index]}
        parts = defaultdict(list)
        for index, aliases in names.items():
            parts[body_of[min(aliases).removesuffix(".cold")]].append(index)
        fde_sizes, fde_relocations = self.fdes()
        reached = {
            body: self.reach(r for i in indexes for r in self.relocations[i] + fde_relocations[i])
            for body, indexes in parts.items()
        }
        users = Counter(piece for pieces in reached.values() for piece in pieces)
        costs = {}
        for body, pieces in reached.items():
            pooled = any(
                self.sections[p[0]].name in (".rodata", ".data", ".gcc_except_table")
                and users[p] > 1
                for p in pieces
            )
            costs[frozenset(names[body])] = Cost(
                sum(self.sections[index].size for index in parts[body]),
                sum(fde_sizes[index] for index in parts[body]),
                None if pooled else sum(p[2] for p in pieces if users[p] == 1),
                None if pooled else sum(p[2] for p in pieces if users[p] > 1),
            )
        return costs
