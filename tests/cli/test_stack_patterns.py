"""Patterns, totals and outlines on random stacks, against an evaluation that goes sample by sample."""

import random
import re
from collections import Counter

import pytest

from stack_scenes import NamedTrace

FRAMES = [f"{module}!{kind}.{method}()" for module in ("app", "lib.core", "lib") for kind in ("Cart", "Till")
          for method in ("Add", "AddAll")]
GROUPS = ["{%}!=>module $1", "{%}!->module $1", "LIB!->", "{%!*}.%(=>class $1", "cart.add(->adding", "^lib*!=>OTHER",
          r"@Till\.(\w+)->$1 of $&", "^Thread->Threads", "app!"]
OTHERS = ["Cart", "^app!", "lib%!Till", "addall", "Add(|module app", "OTHER", "Thread (101)", "class*Till", r"@l\(\)$"]


def compile_pattern(text):
    meanings = {"*": ".*", "%": r"[\w.?]*", "{": "(", "}": ")", "^": "^", "|": "|"}
    return re.compile(text[1:] if text[0] == "@" else "".join(meanings.get(c, re.escape(c)) for c in text), re.I)


def group_frame(frame, rules):
    """Its name, and its group or None."""
    group = None
    for rule in rules:
        pattern, arrow, template = (re.fullmatch("(.*)([-=]>)(.*)", rule) or re.fullmatch(
            "(.*)(->)(.*)", rule + "->$&")).groups()
        if match := compile_pattern(pattern).search(group or frame):
            group = re.sub(r"\$([&\d])", lambda m: match[0 if m[1] == "&" else int(m[1])], template)
            if not group or arrow == "=>":
                return (f"{group} <<{frame}>>", group) if group else (frame, None)
    return group or frame, group


def fold(frames, is_folded):
    kept = []
    for name, group in frames:
        if not is_folded(name) and not (group and kept and kept[-1][1] == group):
            kept.append((name, group))
    return kept


def evaluate(samples, groups, folds, includes, excludes, percent):
    """The weight of each stack of names."""
    def matches(pattern, frames):
        return any(compile_pattern(pattern).search(name) for name, _ in frames)

    kept = []
    for stack, weight in samples:
        frames = [group_frame(frame, groups) for frame in stack]
        if all(matches(each, frames) for each in includes) and not any(matches(each, frames) for each in excludes):
            kept.append((fold(frames, lambda name: any(matches(each, [(name, None)]) for each in folds)), weight))
    inclusive, total, stacks = Counter(), sum(weight for _, weight in kept), Counter()
    for frames, weight in kept:
        inclusive.update({name: weight for name, _ in frames})
    for frames, weight in kept:
        left = fold(frames, lambda name: inclusive[name] * 100 < total * percent)
        stacks[("ROOT", *(name for name, _ in left))] += weight
    return stacks


def sum_chain(stacks, chain):
    """The exclusive and inclusive weight of names that call one another."""
    size = len(chain)
    return (sum(weight for stack, weight in stacks.items() if stack[-size:] == chain),
            sum(weight for stack, weight in stacks.items()
                if any(stack[i:i + size] == chain for i in range(len(stack)))))


def read_outline(rows, step):
    path, found = [], {}
    for row in rows:
        path[row["depth"]:] = [row["name"]]
        found[tuple(path[::step])] = (row["exclusive_weight"], row["inclusive_weight"])
    return found


@pytest.mark.parametrize("seed", range(4))
def test_against_a_naive_evaluation(cli, tmp_path, seed):
    rng, samples = random.Random(seed), []
    with NamedTrace(tmp_path / "random.nettrace") as trace:
        for at in range(1, 150):
            frames, tid, weight = rng.choices(FRAMES, k=rng.randrange(7)), rng.choice((101, 102)), rng.randrange(1, 99)
            trace.allocate(at, weight, *frames, tid=tid)
            samples.append((["Process shop (100)", f"Thread ({tid})", *frames, "Event Demo/Allocation"], weight))

    for _ in range(6):
        groups, includes = rng.sample(GROUPS, rng.randrange(4)), rng.sample(OTHERS, rng.choice((0, 0, 1, 2)))
        excludes = rng.sample(OTHERS, rng.choice((0, 0, 1)))
        folds, percent = ["^Event", *rng.sample(OTHERS, rng.randrange(2))], rng.choice((0, 0, 10, 25))
        options = ["stacks", trace.path, "--kind=events", "--weight=bytes", f"--group=[label] {';'.join(groups)}",
                   f"--fold={';'.join(folds)}", f"--exclude={';'.join(excludes)}", f"--fold-percent={percent}",
                   *(f"--include={each}" for each in includes)]
        stacks = evaluate(samples, groups, folds, includes, excludes, percent)
        names = sorted({name for stack in stacks for name in stack})
        assert {row["name"]: (row["exclusive_weight"], row["inclusive_weight"]) for row in cli.rows(*options)} == {
            name: sum_chain(stacks, (name,)) for name in names}, options
        lines = cli.run(*options, "--format=folded").stdout.splitlines()
        assert sorted(lines) == sorted(f"{';'.join(stack[1:] or stack)} {weight}" for stack, weight in stacks.items())
        for option, step in (("callees", 1), ("callers", -1)) if names else ():
            name = rng.choice(names)
            chains = {stack[::step][i:i + size][::step] for stack in stacks for i in range(len(stack))
                      for size in (1, 2, 3) if stack[::step][i] == name}
            assert read_outline(cli.rows(*options, f"--{option}={name}", "--depth=2"), step) == {
                chain: sum_chain(stacks, chain) for chain in chains}, (options, option, name)


@pytest.mark.parametrize("option, names", [
    ("--group={%}!->module $1;module lib->LIBS", {"module app", "LIBS"}),
    ("--group={%}!->module $1;module app=>MINE", {"MINE <<app!Main.Run()>>", "module lib-2", "module libc"}),
    ("--group={%}!=>M $1;M lib->LIBS",
     {"M app <<app!Main.Run()>>", "M lib-2 <<lib-2!A.B()>>", "M libc <<libc!C.D()>>"}),
    ("--group={%}!->module $1;module lib->", {"module app", "lib-2!A.B()", "libc!C.D()"}),
    ("--fold=^lib%!", {"app!Main.Run()", "lib-2!A.B()"}),
])
def test_groups_of_groups_and_the_end_of_a_word(cli, tmp_path, option, names):
    with NamedTrace(tmp_path / "a.nettrace") as trace:
        trace.allocate(1, 1, "app!Main.Run()", "lib-2!A.B()", "libc!C.D()")
    rows = cli.rows("stacks", trace.path, "--kind=events", "--fold=^Event;^Thread;^Process", option)
    assert {row["name"] for row in rows} == {"ROOT", *names}
