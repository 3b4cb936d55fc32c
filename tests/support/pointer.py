"""Clicks through the X server's test extension, with no pause between the events of a click or double click."""

import ctypes
from ctypes import c_char_p, c_int, c_uint, c_ulong, c_void_p

X11, XTEST = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
X11.XOpenDisplay.argtypes, X11.XOpenDisplay.restype = [c_char_p], c_void_p
X11.XStringToKeysym.argtypes, X11.XStringToKeysym.restype = [c_char_p], c_ulong
X11.XKeysymToKeycode.argtypes, X11.XKeysymToKeycode.restype = [c_void_p, c_ulong], ctypes.c_ubyte
X11.XSync.argtypes = XTEST.XTestGrabControl.argtypes = [c_void_p, c_int]
X11.XCloseDisplay.argtypes = [c_void_p]
XTEST.XTestFakeMotionEvent.argtypes = [c_void_p, c_int, c_int, c_int, c_ulong]
XTEST.XTestFakeButtonEvent.argtypes = XTEST.XTestFakeKeyEvent.argtypes = [c_void_p, c_uint, c_int, c_ulong]
MODIFIERS = {"ctrl": b"Control_L", "shift": b"Shift_L", "alt": b"Alt_L"}


class Pointer:
    def __init__(self, display_name):
        self.display = X11.XOpenDisplay(display_name.encode())
        assert self.display, f"cannot open the display {display_name}"
        # GTK grabs the server now and then, and a program may be paused for a click just at that moment.
        XTEST.XTestGrabControl(self.display, True)
        X11.XSync(self.display, False)

    def click(self, x, y, button, count, hold):
        """Returns when the server has passed the events on. `hold` is a key of MODIFIERS, or None."""
        key = hold and X11.XKeysymToKeycode(self.display, X11.XStringToKeysym(MODIFIERS[hold]))
        if key:
            XTEST.XTestFakeKeyEvent(self.display, key, True, 0)
        # GTK learns where the pointer is only from a motion, so there must be one even if it is there already.
        for offset in 1, 0:
            XTEST.XTestFakeMotionEvent(self.display, -1, x + offset, y + offset, 0)
        for is_press in [True, False] * count:
            XTEST.XTestFakeButtonEvent(self.display, button, is_press, 0)
        if key:
            XTEST.XTestFakeKeyEvent(self.display, key, False, 0)
        X11.XSync(self.display, False)

    def close(self):
        X11.XCloseDisplay(self.display)
