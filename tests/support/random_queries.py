"""Random traces and queries, each with a naive evaluation in Python to hold the engine against.

    events = write_random_trace(path, count=3000, seed=1)
    case = random_filter(random.Random(2), events)
    expected = [event for event in events if case.test(event)]
    cli.rows("events", path, *case.options)

Every event has a field `n`, its index in `events`, which tells it apart in any output. Only the provider PROVIDER is
modelled, so every filter keeps to it. A Query also spells itself in SQL where SQL can say the same.
"""

import random
import re
from dataclasses import dataclass
from fractions import Fraction
from operator import eq, ge, gt, le, lt, ne
from typing import Callable, Optional

from etl_writer import EtlWriter

PROVIDER = "Rand"
TIERS = {0: "Basic", 1: "Silver", 2: "Gold"}
LAYOUTS = {
    "Buy": "n:Int32 who:UnicodeString qty:Int32 tier:UInt32@Tier",
    "Pay": "n:Int32 who:AnsiString price:Double paid:Boolean big:UInt64",
    "Move": "n:Int32 qty:Int64 big:UInt64 note:UnicodeString",
    "Tick": "n:Int32",
}
PROCESSES = {1200: ("shop", [1201, 1202]), 1300: ("billing", [1301]), 1400: ("Shopper", [1401])}
WORDS = ["Ada", "ada", "Zoë Müller", "zoë", "李雷", "", "a \"b\" \\c", "line\nbreak", "=1+1", "42", "Golden", "true love",
         "beef", "x || y", "😀"]
VALUES = {
    "who": WORDS,
    "note": WORDS,
    "qty": [-2 ** 31, -7, 0, 1, 42, 1240, 1241, 2 ** 31 - 1],
    "tier": [0, 1, 2, 7],
    "price": [-1.5, 0.1, 0.25, 42.0, 1240.5, 1e12],
    "paid": [False, True],
    "big": [0, 2 ** 53, 2 ** 53 + 1, 2 ** 63 - 1, 2 ** 63, 2 ** 64 - 2, 2 ** 64 - 1],
}
TEXT_FIELDS = ["who", "note"]
NUMBER_FIELDS = ["qty", "price", "big", "n", "ThreadID", "ProcessorNumber"]
COLUMNS = [*TEXT_FIELDS, "qty", "price", "big", "tier", "paid", "ThreadID", "EventName", "ProcessName"]
PATTERNS = ["ada", "MÜLLER", "李", "ë", "gold", "true", "fals", "124", "-7", "beef", "^42$", "shop", "pay", "a.a",
            "zo|tick", r"\bl\w+e\b", "(ada|zoë)$", "rb?eak", "x*da", "[a-c]eef", "😀",
            "9007199254740993", r"\\c", "ler|ilve|sic"]
COMPARISONS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


@dataclass
class Event:
    time_ms: Fraction
    name: str
    pid: int
    tid: int
    cpu: int
    fields: dict

    @property
    def process(self):
        return PROCESSES[self.pid][0]

    @property
    def label(self):
        return f"{self.process} ({self.pid})"

    def get(self, column):
        """A field or built-in column, or None."""
        if column in VALUES or column == "n":
            return self.fields.get(column)
        return {"ThreadID": self.tid, "ProcessorNumber": self.cpu, "EventName": self.name,
                "ProcessName": self.process}[column]


@dataclass
class Query:
    text: str
    test: Callable[[Event], bool]
    sql: Optional[str] = None  # with {NAME} for each column, to be filled in with str.format_map()


@dataclass
class Filter:
    options: list
    test: Callable[[Event], bool]


def write_random_trace(path, count, seed):
    """Returns the events of PROVIDER, in time order."""
    rng, events = random.Random(seed), []
    names = {task: [word.split(":")[0] for word in layout.split()][1:] for task, layout in LAYOUTS.items()}
    with EtlWriter(path, buffer_size=65536) as etl:
        for pid, (name, tids) in PROCESSES.items():
            etl.process(0.2, pid, f"{name}.exe")
            for tid in tids:
                etl.thread(0.2, pid, tid)
        source = etl.event_source(PROVIDER, LAYOUTS, {"Tier": TIERS})
        source.manifest(0.5, pid=1200, tid=1201)
        for n, task in enumerate(rng.choices(list(LAYOUTS), k=count)):
            pid = rng.choice((1200, 1300, 1400))
            fields = {"n": n, **{name: rng.choice(VALUES[name]) for name in names[task]}}
            event = Event(Fraction(n + 8, 8), f"{PROVIDER}/{task}", pid, rng.choice(PROCESSES[pid][1]), n % 2, fields)
            source.write(1 + n / 8, task, *fields.values(), pid=pid, tid=event.tid, cpu=event.cpu)
            events.append(event)
    return events


def quote(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def shown(column, value):
    """A value as a table shows it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return TIERS.get(value, str(value)) if column == "tier" else str(value)


def _term(column, operator, literal, test, sql=None):
    """A missing field makes a term false, in SQL too."""
    return Query(f"{column} {operator} {literal}",
                 lambda event: (value := event.get(column)) is not None and test(value),
                 sql and f"coalesce({{{column}}} {sql}, 0)")


def _number_term(rng, events):
    column, operator = rng.choice(NUMBER_FIELDS), rng.choice(list(COMPARISONS))
    number = rng.choice(VALUES[column]) if column in VALUES else rng.choice(events).get(column)
    spellings = [str(number)]
    if isinstance(number, int):
        spellings += [f"{number:,}", *([hex(number)] if number >= 0 else [])]
    return _term(column, operator, rng.choice(spellings), lambda value: COMPARISONS[operator](value, number),
                 f"{operator} {number}" if column != "big" else None)


def _text_term(rng, _):
    column, word, pattern = rng.choice(TEXT_FIELDS), rng.choice(WORDS), rng.choice(PATTERNS)
    part, in_sql = word[1:4].upper(), "'" + word.replace("'", "''") + "'"
    return rng.choice([
        _term(column, "==", quote(word.upper()), lambda value: value.lower() == word.lower()),
        _term(column, "!=", quote(word), lambda value: value.lower() != word.lower()),
        _term(column, "===", quote(word), lambda value: value == word, f"= {in_sql}"),
        _term(column, "!==", quote(word), lambda value: value != word, f"!= {in_sql}"),
        _term(column, "Contains", quote(part), lambda value: part.lower() in value.lower()),
        _term(column, "~", quote(pattern), lambda value: bool(_search(pattern, value))),
    ])


def _other_term(rng, _):
    tier, truth, column = rng.choice(list(TIERS)), rng.random() < 0.5, rng.choice(list(VALUES))
    operator, task = rng.choice(list(COMPARISONS)), rng.choice(list(LAYOUTS))
    return rng.choice([
        _term("tier", operator, rng.choice([TIERS[tier], TIERS[tier].lower(), tier]),
              lambda value: COMPARISONS[operator](value, tier), f"{operator} {tier}"),
        _term("paid", "==", str(truth), lambda value: value == truth, f"= {int(truth)}"),
        Query(f"{column} Exists", lambda event: column in event.fields, f"({{{column}}} IS NOT NULL)"),
        Query(f"Rand/{task.lower()}::qty > 0", lambda event: event.name.endswith(task) and (event.get("qty") or 0) > 0,
              f"coalesce({{EventName}} = '{PROVIDER}/{task}' AND {{qty}} > 0, 0)"),
    ])


def random_query(rng, events, depth=2):
    shape = rng.choice(["term", "term", "!", "&&", "||", "||"]) if depth else "term"
    if shape == "term":
        return rng.choice([_number_term, _text_term, _other_term])(rng, events)
    a, b = random_query(rng, events, depth - 1), random_query(rng, events, depth - 1)
    if shape == "!":
        return Query(f"!({a.text})", lambda event: not a.test(event), a.sql and f"(NOT {a.sql})")
    join, word = (all, "AND") if shape == "&&" else (any, "OR")
    return Query(f"({a.text} {shape} {b.text})", lambda event: join((a.test(event), b.test(event))),
                 a.sql and b.sql and f"({a.sql} {word} {b.sql})")


def _search(pattern, text):
    # \w and \b know only ASCII, while case is folded for all letters.
    return re.search(pattern.lower(), text.lower(), re.ASCII)


def has_text(event, pattern):
    texts = [event.name, event.label, *(shown(*field) for field in event.fields.items())]
    return any(_search(pattern, text) for text in texts)


def random_filter(rng, events):
    tasks = rng.sample(list(LAYOUTS), rng.randint(2, len(LAYOUTS)))
    options = [f"--type=^{PROVIDER}/{task}$" for task in tasks]
    tests = [lambda event: event.name.partition("/")[2] in tasks]
    if rng.random() < 0.3:
        process, passing = rng.choice([("shop", {1200, 1400}), ("^shop$", {1200}), ("!BILL", {1200, 1400}),
                                       ("billing (1300)", {1300}), ("ling|per", {1300, 1400})])
        options.append(f"--process={process}")
        tests.append(lambda event: event.pid in passing)
    if rng.random() < 0.4:
        start, end = sorted(rng.choice(events).time_ms for _ in range(2))
        options += [f"--start={float(start)}", f"--end={float(end)}"]
        tests.append(lambda event: start <= event.time_ms <= end)
    if rng.random() < 0.4:
        pattern, inverted = rng.choice(PATTERNS), rng.random() < 0.3
        options.append(f"--text={'!' * inverted}{pattern}")
        tests.append(lambda event: has_text(event, pattern) != inverted)
    if rng.random() < 0.7:
        query = random_query(rng, events)
        options.append(f"--where={query.text}")
        tests.append(query.test)
    return Filter(options, lambda event: all(test(event) for test in tests))


def random_sort(rng):
    """Column names, each perhaps with a leading minus."""
    return [rng.choice(["", "-"]) + column for column in rng.sample(COLUMNS, rng.randint(1, 3))]


def sort_events(events, sort):
    """Ties stay in time order, text ignores the case of ASCII, and events without a value come last."""
    for key in reversed(sort):
        column = key.removeprefix("-")
        having = [event for event in events if event.get(column) is not None]
        having.sort(key=lambda event: value.encode().lower() if isinstance(value := event.get(column), str) else value,
                    reverse=key != column)
        events = having + [event for event in events if event.get(column) is None]
    return events


def group_events(events, columns):
    groups = {}
    for event in events:
        groups.setdefault(tuple(event.get(column) for column in columns), []).append(event)
    return groups


def figures(events, measure):
    """What --measure gives for a group. Percentiles are by nearest rank."""
    values = sorted(value for event in events if (value := event.get(measure)) is not None)
    if not values:
        return dict.fromkeys(["sum", "mean", "p50", "p95", "p99", "max"])
    total = sum(map(Fraction, values)) if isinstance(values[0], float) else sum(values)
    ranks = {f"p{percent}": values[-(-len(values) * percent // 100) - 1] for percent in (50, 95, 99)}
    return {"sum": total, "mean": Fraction(total) / len(values), **ranks, "max": values[-1]}
