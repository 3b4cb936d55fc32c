/* Starts sessions in the background, and controls the user's own by name. Every call blocks, so the window makes them
 * on a worker. A name that no session has is G_IO_ERROR_NOT_FOUND. */
#pragma once

#include "base/task.h"
#include "collect/profile/options.h"
#include "collect/session/status.h"

/* Runs a session in a tracelark-cli of its own, and returns its first status once it is recording, which may take as
 * long as a password does. An output that exists is G_IO_ERROR_EXISTS.
 *
 * With `owner_fd`, the session stops cleanly when the descriptor put there is closed, as it is when the caller dies.
 * Without one it outlives the caller and its terminal. */
TlSessionStatus *tl_control_start(const TlCollectOptions *options, int *owner_fd, const TlTask *task, GError **error);

/* Reads one small file, which the session renews about twice a second, and never waits for the session. One that has
 * ended stays known until it is stopped, or its name is used again. */
TlSessionStatus *tl_control_query(const char *name, GError **error);

/* The TlSessionStatus of each, sorted by name. */
GPtrArray *tl_control_list(GError **error);

/* Writes a Tracelark/Mark event. */
gboolean tl_control_mark(const char *name, const char *text, GError **error);

/* Adds providers, as -p takes them. */
gboolean tl_control_update(const char *name, const char *providers, GError **error);

/* Has a heap snapshot of each .NET process written into the session. Fails if any is refused or incomplete. */
gboolean tl_control_take_heap_snapshot(const char *name, const TlTask *task, GError **error);

/* Copies all that the session holds up to now into a finished archive, while it runs on. The copy is masked as the
 * session is, or as `masking` says if that is more. The result's `masking` and `n_masked` are those of the copy. */
TlSessionStatus *tl_control_snapshot(const char *name, const char *path, gboolean overwrite, TlMasking masking,
                                     const TlTask *task, GError **error);

/* Stops it if need be, waits until the file is whole, forgets the session, and returns its last status. */
TlSessionStatus *tl_control_stop(const char *name, const TlTask *task, GError **error);

/* The other end of tl_control_start(), which runs `tracelark-cli start --serve=MODE`. Lasts as long as the session. */
gboolean tl_control_serve(const char *mode, GError **error);
