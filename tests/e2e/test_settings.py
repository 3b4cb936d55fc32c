"""Settings are kept in GSettings, and those of release 0.1.0 are migrated."""

import configparser

import pytest
from gi.repository import GLib

from etl_writer import write_shop_trace
from programs import private_environment

# As release 0.1.0 writes it.
OLD_SETTINGS = r"""[window]
color-scheme=4
time-zone=1
width=1111
height=777
maximized=0
sidebar-width=222
folder={folder};
recent=/traces/caf%E9 a%3Bb.etl;/traces/größe.tlark;

[events]
show-timeline=0
types-width=300

[timeline]
compact-names-width=150

[requests]
verdict-width=400

[gc]
chart-height=120

[history]
where=path == "C:\\a\;b";\sleading;für;
text=one;

[stack-presets]
My%20App%20%C3%BC=a!->A\;b!->B;;System.;

[schemas]
paths={folder};

[symbols]
paths=/one%3B/two;

[collect]
folder=/collections;
providers=Demo:*:5;Other
profile=web
"""


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "private/home/.config/tracelark/settings.ini"
    private_environment(tmp_path / "private")
    path.parent.mkdir(parents=True)
    return path


def read_settings(app):
    app.quit()
    file = configparser.RawConfigParser()
    file.read(app.home / ".config/glib-2.0/settings/keyfile", encoding="utf-8")
    values = {key: GLib.Variant.parse(None, text) for key, text in file["org/tracelark/Tracelark"].items()}
    unpack = {"ay": GLib.Variant.get_bytestring,
              "aay": lambda paths: [bytes(path[:-1]) for path in paths.unpack()]}
    return {key: unpack.get(value.get_type_string(), GLib.Variant.unpack)(value) for key, value in values.items()}


def test_settings_of_the_first_release_arrive_whole_and_only_once(launch, old_file, tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    old_file.write_text(OLD_SETTINGS.format(folder=folder))
    before = old_file.read_bytes(), old_file.stat().st_mtime_ns
    app = launch()
    app.find("label", "größe.tlark")
    assert read_settings(app) == {
        "color-scheme": "force-dark", "time-zone": "utc", "migrated": True,
        "layout": {"window/width": 1111, "window/height": 777, "window/maximized": 0, "window/sidebar-width": 222,
                   "events/show-timeline": 0, "events/types-width": 300, "timeline/compact-names-width": 150,
                   "requests/verdict-width": 400, "gc/chart-height": 120},
        "recent-files": [b"/traces/caf\xe9 a;b.etl", "/traces/größe.tlark".encode()],
        "history": {"where": [r'path == "C:\a;b"', " leading", "für"], "text": ["one"]},
        "stack-presets": {"My App ü": ["a!->A;b!->B", "", "System."]},
        "sidebar-folder": bytes(folder), "schema-paths": [bytes(folder)], "symbol-paths": [b"/one;/two"],
        "collect-folder": b"/collections", "collect-providers": "Demo:*:5;Other", "collect-profile": "web",
    }

    trace = tmp_path / "shop.etl"
    write_shop_trace(trace)
    app = launch(trace)
    app.view("Overview")
    app.quit()
    assert read_settings(launch())["recent-files"][:2] == [bytes(trace), b"/traces/caf\xe9 a;b.etl"]
    assert (old_file.read_bytes(), old_file.stat().st_mtime_ns) == before


def test_bad_old_values_are_left_out(launch, old_file):
    old_file.write_bytes(b"[window]\ncolor-scheme=9\ntime-zone=-1\nwidth=wide\nrecent=%zz;/traces/good.etl;\n"
                         b"[history]\nwhere=\xff;\n[stack-presets]\n%FF=a;\n")
    settings = read_settings(launch())
    assert settings["recent-files"] == [b"/traces/good.etl"]
    assert not {"color-scheme", "time-zone", "history", "stack-presets"} & set(settings)
