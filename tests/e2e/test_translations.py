"""The template and the translations, and that German changes what people read but not what programs do."""

import csv
import os
import re
import subprocess

import pytest

from programs import SOURCE
from shop_scene import N_REQUESTS, write_shop

PO = SOURCE / "po"
SENTENCES = ("verdict", "advice", "status_meaning")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, "LC_ALL": "C.UTF-8"})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """The variables of a whole German locale, with its decimal comma."""
    folder = tmp_path_factory.mktemp("locales")
    run("localedef", "--no-archive", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8")
    env = {"LOCPATH": str(folder), "LANG": "de_DE.UTF-8"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=env) == b"1,0"
    return env


@pytest.fixture
def shop(tmp_path):
    return write_shop(tmp_path / "shop.etl")


def test_the_template_is_complete(tmp_path):
    run(PO / "update", tmp_path)
    for name in "POTFILES", "tracelark.pot":
        is_current = (PO / name).read_text() == (tmp_path / name).read_text()
        assert is_current, f"{name} is out of date: run po/update"


def test_no_macro_cuts_a_message_short():
    literal = r'"(?:[^"\\]|\\.)*"'
    cut = re.compile(rf"(?:_|ngettext)\(\s*(?:{literal}[\s,]*)*{literal}\s*[A-Za-z]\w*")
    assert cut.search('_("byte %" G_GUINT64_FORMAT)')
    assert [found for path in (SOURCE / "src").rglob("*.[ch]") for found in cut.findall(path.read_text())] == []


def test_every_translation_is_whole_and_sound():
    languages = re.findall(r"^\w+$", (PO / "LINGUAS").read_text(), re.MULTILINE)
    assert "de" in languages and sorted(languages) == sorted(path.stem for path in PO.glob("*.po"))
    for language in languages:
        run("msgfmt", "--check", "--output-file=/dev/null", PO / f"{language}.po")
        run("msgcmp", PO / f"{language}.po", PO / "tracelark.pot")


def test_the_command_line_is_the_same_in_german(cli, shop, german):
    def ask():
        outputs = [cli.run(verb, shop, f"--format={form}").stdout
                   for verb in ("info", "requests", "processes") for form in ("csv", "jsonl")]
        return outputs, cli.run("info", "missing.etl", status=1).stderr
    english = ask()
    cli.env.update(german)
    assert ask() == english


def test_the_german_window_exports_the_same_keys_numbers_and_words(launch, cli, shop, german, tmp_path):
    def read(text):
        rows = csv.DictReader(text.splitlines(keepends=True))
        return sorted([(key, value) for key, value in row.items() if key not in SENTENCES] for row in rows)
    app = launch(shop, env=german)
    app.find(name="Traces").find("label", "Anfragen").double_click()
    app.find("label", f"{N_REQUESTS} von {N_REQUESTS} Anfragen")
    app.find("label", re.compile("^4,900 von 5,000 ms im SQL-Befehl"))
    app.find("table", "Passende Anfragen").click()
    app.key("ctrl+s")
    app.choose_file(tmp_path / "all.csv")
    app.find("label", "all.csv gespeichert")
    english = read(cli.run("requests", shop, "--format=csv").stdout)
    assert len(english) == N_REQUESTS and read((tmp_path / "all.csv").read_text()) == english

    app.key("ctrl+3")
    app.find("table row", re.compile("^Ungeklärt\t|^Modul\t"))
    app.key("ctrl+s")
    app.choose_file(tmp_path / "causes.csv")
    app.wait((tmp_path / "causes.csv").exists, "the file")
    english = cli.run("requests", shop, "--group-by=cause", "--format=csv").stdout
    assert (tmp_path / "causes.csv").read_bytes().decode() == english


def test_the_cache_keeps_languages_apart(launch, cli, shop, german):
    def faults():
        return [row["detail"] for row in cli.info(shop)["faults"]]
    data = bytearray(shop.read_bytes())
    size = int.from_bytes(data[:4], "little")
    data[size:size + 72] = b"\xff" * 72
    shop.write_bytes(data)

    app = launch(shop, env=german)
    assert app.env["XDG_CACHE_HOME"] == cli.env["XDG_CACHE_HOME"]
    app.find(name="Traces").find("label", "Trace-Info").double_click()
    app.find("label", re.compile(f"der Puffer bei Byte {size} "))
    app.quit()
    assert f"the buffer at byte {size} cannot be read" in faults()
