/* All that a collection needs rights for. Each call tries with the caller's own rights and, if the system refuses,
 * through the privileged helper (collect/helper/protocol.h). The helper is started by the first call that needs it and
 * at most once, so that call lasts as long as the user takes over the password. Descriptors are close-on-exec and the
 * caller's to close. One thread at a time uses an access.
 *
 * Errors are in the domain G_IO_ERROR: PERMISSION_DENIED where rights lack even so, NOT_FOUND where the thing or the
 * process does not exist. */
#pragma once

#include "base/errors.h"
#include "collect/helper/protocol.h"

#include <sys/types.h>

typedef struct TlAccess TlAccess;

typedef enum {
    TL_ACCESS_OWN_RIGHTS, /* never asks for a password */
    TL_ACCESS_MAY_ASK,    /* runs the helper through pkexec */
} TlAccessMode;

/* In either mode, this may name an inherited socket whose other end a running helper holds. */
#define TL_HELPER_FD_VARIABLE "TRACELARK_HELPER_FD"

/* That socket, or -1. A launched command must not get it. */
int tl_access_get_inherited_fd(void);

TlAccess *tl_access_new(TlAccessMode mode);

/* The helper ends with it. */
void tl_access_free(TlAccess *access);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlAccess, tl_access_free)

/* While it is held back, nobody is asked for a password: for what is good to have, but was not asked for. */
void tl_access_hold_back(TlAccess *access, gboolean is_held_back);

/* After PERMISSION_DENIED: a phrase (base/errors.h) on why the helper did not help and how to get the rights. */
char *tl_access_dup_advice(const TlAccess *access);

/* A disabled event. `cgroup_fd`, unless -1, narrows one for all threads to a cgroup. */
int tl_access_open_perf_event(TlAccess *access, const TlPerfEventSpec *spec, int cgroup_fd, GError **error);

/* A new, non-blocking connection to the diagnostics socket of a .NET process. The socket is sought in the process's
 * own TMPDIR, under its own root and by its pid in its own namespace, and the peer is checked to be that process.
 * NOT_FOUND if it has none (yet); WOULD_BLOCK if it is stalled and its backlog is full. The helper is asked only about
 * a process that may be .NET, so trying every member of a target costs no needless password. */
int tl_access_connect_diagnostics(TlAccess *access, pid_t pid, GError **error);

/* Whether the process listens on a diagnostics socket. It needs no rights, whoever runs the process. */
gboolean tl_access_has_diagnostics(TlAccess *access, pid_t pid);

/* The text of /proc/PID/maps. */
char *tl_access_read_maps(TlAccess *access, pid_t pid, GError **error);

/* The text of events/SYSTEM/NAME/format in tracefs, which is mounted out of sight if need be. NOT_SUPPORTED if there
 * is no tracefs to be had. */
char *tl_access_read_tracepoint_format(TlAccess *access, const char *system, const char *name, GError **error);

/* Every "system:name", sorted. */
GStrv tl_access_list_tracepoints(TlAccess *access, GError **error);

/* /proc/kallsyms, with its addresses showing. */
int tl_access_open_kallsyms(TlAccess *access, GError **error);
