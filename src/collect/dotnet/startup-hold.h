/* Holds each .NET runtime of a launched command before its first managed code, until its sessions have started.
 *
 * The command's environment names an empty file as a notification profiler. A runtime of .NET 6 or later opens that
 * file once its diagnostics socket is up, finds no library in it, and goes on in silence. The collector has a lease on
 * the file (fcntl(2), F_SETLEASE), so the open blocks until the collector closes it.
 *
 * The runtime's own way to wait, DOTNET_DiagnosticPorts, lasts for ever if nobody answers. A lease ends with the
 * process that holds it, and a runtime that cannot see the file does not wait at all. */
#pragma once

#include "collect/target.h"

typedef struct TlStartupHold TlStartupHold;

/* For a held command, whose environment it sets. Needs tl_auto_continue_init(). */
TlStartupHold *tl_startup_hold_new(TlCollectTarget *target, GError **error);

/* Releases all processes, and removes the file. */
void tl_startup_hold_free(TlStartupHold *hold);

/* A path beside the file, as hard to guess, for a socket. Remove that before the hold is freed. */
char *tl_startup_hold_dup_socket_path(const TlStartupHold *hold);

/* The pids (pid_t) of the command's processes that have begun to wait, or NULL if nothing has opened the file. They
 * wait until tl_startup_hold_release(). Call it again only after that: those that come meanwhile wait their turn. */
GArray *tl_startup_hold_take_waiting(TlStartupHold *hold);
void tl_startup_hold_release(TlStartupHold *hold);
