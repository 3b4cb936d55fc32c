"""What `meson install` gives the desktop: file types that open in the running window, and valid metadata."""

import os
import shutil
import subprocess
import zipfile
from urllib.parse import urlparse
from xml.etree import ElementTree

import pytest

from desktop import APP_ID
from etl_writer import write_shop_trace
from heap_scenes import shop_heap, write_gcdump
from programs import BUILD, SOURCE, private_environment


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    staging = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", staging)
    folder = next(staging.rglob("bin/tracelark")).parents[1]
    run(SOURCE / "data/update-databases", "share", env={**os.environ, "MESON_INSTALL_PREFIX": str(folder)})
    return folder


@pytest.fixture
def paths(prefix):
    return {"XDG_DATA_DIRS": f"{prefix}/share:/usr/share", "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


@pytest.fixture
def files(tmp_path, cli):
    write_shop_trace(tmp_path / "x.etl")
    for name in ("X.ETL.ZIP", "plain.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(tmp_path / "x.etl", "x.etl")
    cli.info(tmp_path / "x.etl")
    shutil.copy(next((tmp_path / "private").rglob("*.tlark")), tmp_path / "x.tlark")
    return tmp_path


def test_each_kind_opens_in_the_running_window(launch, prefix, paths, files):
    app = launch(program=prefix / "bin/tracelark", env=paths)
    for name in ("x.etl", "X.ETL.ZIP", "x.tlark"):
        run("gio", "open", files / name, env=app.env)
        app.find("frame", name)


def test_types_go_by_name_or_content_and_plain_zips_are_left_alone(paths, files):
    env = {**private_environment(files / "private"), **paths}
    shutil.copy(files / "x.tlark", files / "archive")
    (files / "recording").write_bytes(b"PERFILE2" + bytes(96))
    (files / "dotnet").write_bytes(b"Nettrace" + bytes(96))
    write_gcdump(files / "dump", shop_heap(1))
    for name, wanted in {"archive": "x-tracelark", "recording": "x-perf-data", "dotnet": "x-nettrace",
                         "dump": "x-gcdump", "plain.zip": "zip"}.items():
        kind = run("gio", "info", "-a", "standard::content-type", files / name, env=env).split()[-1]
        assert kind == f"application/{wanted}"
        assert (APP_ID in run("gio", "mime", kind, env=env)) == (name != "plain.zip")


def test_metadata_is_valid(prefix):
    assert run("desktop-file-validate", prefix / f"share/applications/{APP_ID}.desktop") == ""
    run("appstreamcli", "validate", "--no-net", prefix / f"share/metainfo/{APP_ID}.metainfo.xml")


@pytest.mark.parametrize("icon, size", [(f"scalable/apps/{APP_ID}.svg", 128),
                                        (f"symbolic/apps/{APP_ID}-symbolic.svg", 16)])
def test_icons_are_square_and_draw_something(prefix, tmp_path, icon, size):
    run("rsvg-convert", "-o", tmp_path / "icon.png", prefix / "share/icons/hicolor" / icon)
    width, height, cover = run("identify", "-format", "%w %h %[fx:mean.a]", tmp_path / "icon.png").split()
    assert (int(width), int(height)) == (size, size) and 0.2 < float(cover) < 0.9


def test_the_screenshots_exist_in_their_stated_sizes(prefix):
    images = ElementTree.parse(prefix / f"share/metainfo/{APP_ID}.metainfo.xml").findall(".//screenshot/image")
    assert images
    for image in images:
        path = SOURCE / urlparse(image.text).path.lstrip("/")
        assert run("identify", "-format", "%w %h", path).split() == [image.get("width"), image.get("height")]


def test_every_stated_version_is_the_programs(prefix, cli):
    version = cli.run("--version").stdout.split()[-1]
    metainfo = ElementTree.parse(prefix / f"share/metainfo/{APP_ID}.metainfo.xml")
    assert metainfo.find(".//release").get("version") == version
    assert (SOURCE / "debian/changelog").read_text().startswith(f"tracelark ({version}) ")
