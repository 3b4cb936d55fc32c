"""A small window from which the files named on the command line can be dragged. It prints its X window when shown."""

import sys

import gi

gi.require_versions({"Gtk": "4.0", "Gdk": "4.0", "GdkX11": "4.0"})
from gi.repository import Gdk, GdkX11, Gio, GLib, Gtk  # noqa: E402

uris = "".join(Gio.File.new_for_path(path).get_uri() + "\r\n" for path in sys.argv[1:])
content = Gdk.ContentProvider.new_for_bytes("text/uri-list", GLib.Bytes(uris.encode()))
label = Gtk.Label(label="files")
label.add_controller(Gtk.DragSource(content=content, actions=Gdk.DragAction.COPY))
window = Gtk.Window(child=label, decorated=False, default_width=100, default_height=100)
window.present()
GLib.idle_add(lambda: print(GdkX11.X11Surface.get_xid(window.get_surface()), flush=True), priority=GLib.PRIORITY_LOW)
GLib.MainLoop().run()
