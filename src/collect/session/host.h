/* Reaches the machine from inside a Flatpak, which sees none of its processes and may not use perf events.
 *
 * The collector is then the host's own tracelark-cli, run through flatpak-spawn. The user allows that with
 * `flatpak override`, which also shares the folder of sessions and the home folder, so a session is controlled, and its
 * file is read, just as outside a sandbox. Whatever is not set up is G_IO_ERROR_NOT_SUPPORTED, with a message of
 * several lines that says how to mend it. The calls that can fail block.
 */
#pragma once

#include "base/errors.h"

#define TL_HOST_OVERRIDE                                                                                               \
    "flatpak override --user --talk-name=org.freedesktop.Flatpak --filesystem=xdg-run/tracelark:create "               \
    "--filesystem=home " TL_APP_ID

gboolean tl_host_is_sandboxed(void);

/* Fails unless the host's tracelark-cli may be run, is of this version, and has its sessions where we can see them. */
gboolean tl_host_check(GError **error);

/* Fails unless a file of this name would be the same one on both sides. */
gboolean tl_host_check_output(const char *path, GError **error);

/* The command that runs `tracelark-cli start --serve=MODE` on the host, in `folder` or else the home folder. The
 * descriptor `fd` goes with it, unless that is -1. */
GStrv tl_host_dup_serve_command(const char *mode, const char *folder, int fd);

/* What that command prints, as a value of this type. */
GVariant *tl_host_ask(const char *mode, const GVariantType *type, GError **error);
