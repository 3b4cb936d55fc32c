"""The manual says what the program does: its examples give the output that it shows, and its reference is current."""

import re
import shlex
import shutil
import subprocess
import sys
from configparser import ConfigParser

import pytest

from manual import PAGES, USER_PAGES
from programs import CLI, SOURCE

README = SOURCE / "README.md"
EXAMPLE = re.compile(r"^    \$ tracelark-cli (.*)\n((?:    (?!\$ ).*\n)*)", re.MULTILINE)


def list_anchors(path):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)}


def leads_somewhere(target, anchor):
    return target.is_file() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize("page", [page for page in [README, *USER_PAGES] if "    $ " in page.read_text()],
                         ids=lambda page: page.stem)
def test_examples_give_the_output_that_is_shown(cli, tmp_path, page):
    """Spaces are not compared, so that a page can wrap a long line."""
    folder = shutil.copytree(SOURCE / "data/sample", tmp_path / "sample")
    examples = EXAMPLE.findall(page.read_text().replace("\\\n", ""))
    assert len(examples) == page.read_text().count("    $ ")
    for line, shown in examples:
        done = subprocess.run([CLI, *shlex.split(line)], cwd=folder, env=cli.env, encoding="utf-8",
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert (done.returncode, done.stdout.split()) == (0, shown.split()), f"{line}\n{done.stdout}"


def test_the_reference_is_current(cli):
    command = [sys.executable, "build-aux/write-reference.py", str(CLI), "data/man/reference.md.in"]
    fresh = subprocess.run(command, cwd=SOURCE, env=cli.env, check=True, stdout=subprocess.PIPE).stdout
    assert fresh == (SOURCE / "docs/reference.md").read_bytes(), f"Run: {shlex.join(command)} > docs/reference.md"


def test_every_released_name_is_documented():
    released = ConfigParser(delimiters=["->"], interpolation=None)
    released.optionxform = str
    released.read(SOURCE / "tests/cli/interface-0.1.ini")
    words = {word for section in ("lists", "verbs", "rows", "rows without a trace", "tables", "columns")
             for value in released[section].values() for word in shlex.split(value) if word not in released["lists"]}
    names = {re.split("[:=]", word)[0].rpartition(".")[2] for word in words}
    code = "\n".join(span for page in USER_PAGES for span in re.findall(r"`([^`\n]+)`", page.read_text()))
    assert len(names) > 200
    assert {name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)} == set()


def test_every_link_leads_somewhere_and_users_are_not_led_to_pages_for_contributors():
    links = [(page, page.parent / file if file else page, anchor)
             for page in [README, SOURCE / "CONTRIBUTING.md", SOURCE / "CHANGELOG.md", *PAGES]
             for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text())]
    assert len(links) > 100
    assert [link for link in links if not leads_somewhere(*link[1:])] == []
    built_in = re.findall(r"'(.*?\.(?:md|png))'", (SOURCE / "src/app/manual/meson.build").read_text())
    assert {target for page, target, _ in links if page in USER_PAGES} <= {SOURCE / "docs" / name for name in built_in}


def test_every_target_of_f1_is_there():
    targets = re.findall(r'"([\w-]+\.md)#?(.*?)"', (SOURCE / "src/app/manual/manual.c").read_text())
    assert len(targets) > 30
    assert [target for target in targets if not leads_somewhere(SOURCE / "docs" / target[0], target[1])] == []
