/* Translates what a process in a container says of its threads and its clock into the collector's terms. */
#pragma once

#include "base/errors.h"

#include <sys/types.h>

typedef struct TlInnerIds TlInnerIds;

/* NULL for a process whose ids are the collector's. */
TlInnerIds *tl_inner_ids_new(pid_t pid);
void tl_inner_ids_free(TlInnerIds *ids);

/* Looks for new threads. Call it often: a thread's events may come after it has ended. */
void tl_inner_ids_refresh(TlInnerIds *ids);

/* -1 for a thread that was never seen. It suits TlNettraceTarget's `map_tid`. */
gint64 tl_inner_ids_map(gint64 inner, gpointer data);

/* Whether that has happened. */
gboolean tl_inner_ids_has_missed(const TlInnerIds *ids);

/* The nanoseconds by which the process's CLOCK_MONOTONIC is ahead of the collector's. */
gint64 tl_namespaces_read_clock_offset(pid_t pid);
