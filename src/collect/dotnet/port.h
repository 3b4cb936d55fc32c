/* A socket that the runtimes of a launched command connect to, for when they cannot make their own in $TMPDIR.
 *
 * A runtime does not wait for it. It keeps one connection open for the next command, and makes another once that is
 * used. */
#pragma once

#include "collect/target.h"

typedef struct TlPort TlPort;

/* Whether our TMPDIR, which a command inherits, cannot be written or is too long for the path of a socket. */
gboolean tl_port_is_needed(void);

/* For a held command, whose environment it sets. Anyone who knows `path` can connect. */
TlPort *tl_port_new(TlCollectTarget *target, const char *path, GError **error);
void tl_port_free(TlPort *port);

void tl_port_add_fds(const TlPort *port, GArray *fds);

/* The next connection that is ready for a command, or -1. */
int tl_port_accept(TlPort *port, pid_t *pid);
