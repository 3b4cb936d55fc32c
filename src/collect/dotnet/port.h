/* A socket that the runtimes of a launched command connect to, and wait at, before their first event.
 *
 * The variable that tells them of it is inherited, and a runtime that finds nobody there waits for ever. So a small
 * process, the usher, stands by. Once the port is freed or the collector dies, it waves each runtime on, until the
 * command and all its descendants have ended. Then it removes the socket. */
#pragma once

#include "collect/dotnet/ipc.h"
#include "collect/target.h"

#include <sys/socket.h>

typedef struct TlPort TlPort;

/* For a held command, whose environment it sets. */
TlPort *tl_port_new(TlTarget *target, GError **error);
void tl_port_free(TlPort *port);

/* Tells the usher of a process that has the variable. */
void tl_port_add_heir(TlPort *port, pid_t pid);

void tl_port_add_fds(const TlPort *port, GArray *fds);

/* The next connection whose greeting has come, or -1. */
int tl_port_accept(TlPort *port, struct ucred *peer, TlIpcGreeting *greeting);
