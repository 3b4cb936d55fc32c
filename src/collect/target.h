/* What a collection records: chosen processes with their descendants, a command that it launches, a cgroup with those
 * below it, or the whole machine. */
#pragma once

#include "base/errors.h"

#include <sys/types.h>

typedef enum {
    TL_TARGET_PIDS,
    TL_TARGET_COMMAND,
    TL_TARGET_CGROUP,
    TL_TARGET_MACHINE,
} TlTargetKind;

typedef struct TlCollectTarget TlCollectTarget;

/* Fails if one of them is not a running process. */
TlCollectTarget *tl_target_new_pids(const pid_t *pids, guint n_pids, GError **error);

/* Forks, and holds the child before its exec until tl_target_release(). It has our standard streams, folder and
 * environment, and default signal handling. A child that is never released ends without running anything.
 * One that `detaches` leaves our terminal. */
TlCollectTarget *tl_target_new_command(const char *const *argv, gboolean detaches, GError **error);

/* A folder of the cgroup file system, or a path as /proc/PID/cgroup spells it. */
TlCollectTarget *tl_target_new_cgroup(const char *path, GError **error);

/* `providers_only` changes only its description. */
TlCollectTarget *tl_target_new_machine(gboolean providers_only);

/* A released command runs on. */
void tl_target_free(TlCollectTarget *target);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlCollectTarget, tl_target_free)

TlTargetKind tl_target_get_kind(const TlCollectTarget *target);

/* "pid 1240, 1300", the command line, the cgroup's path or "whole machine". */
const char *tl_target_get_description(const TlCollectTarget *target);

/* The open folder of a cgroup, lent, or -1. */
int tl_target_get_cgroup_fd(const TlCollectTarget *target);

/* The pid of a command, or -1. */
pid_t tl_target_get_command_pid(const TlCollectTarget *target);

/* Whether there is a command that has not been released. */
gboolean tl_target_is_held(const TlCollectTarget *target);

/* Sets a variable for a held command. */
void tl_target_setenv(TlCollectTarget *target, const char *name, const char *value);

/* Lets a held command exec, and fails if it cannot. Does nothing for other targets. */
gboolean tl_target_release(TlCollectTarget *target, GError **error);

/* The pids (pid_t) of the processes that belong now, ascending. The collector is among them only for a cgroup or the
 * machine. A descendant stays a member when its parent ends. The answer may be 50 ms old, or 500 ms unless
 * a fork was told of, so asking often is cheap. */
GArray *tl_target_list_members(TlCollectTarget *target);

/* Tells of a descendant that was seen being forked, which a listing would miss if its parent ended first. */
void tl_target_add_descendant(TlCollectTarget *target, pid_t pid);

/* Whether the command has ended, or all chosen processes and their descendants. Never for a cgroup or the machine. */
gboolean tl_target_has_ended(TlCollectTarget *target);

/* The wait status of a command that has ended, or -1. */
int tl_target_get_wait_status(const TlCollectTarget *target);
