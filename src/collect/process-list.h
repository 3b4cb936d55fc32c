/* The processes that a user may choose to record. */
#pragma once

#include "query/table/table.h"

/* Columns: process, pid, runtime (".NET" or null), user and command_line; a row's id is its pid. .NET processes come
 * first, then the caller's own, each by name. Kernel threads are left out. It reads files, and needs no rights.
 * Inside a Flatpak this and the next ask the host (host.h), and only there can it fail. */
TlTable *tl_process_list_read(GError **error);

/* The EventSources that the apps among these processes (pid_t) declare in their own assemblies, sorted. With none
 * given, those of every .NET process whose folder the caller may read. */
GStrv tl_process_list_event_sources(const GArray *pids);

/* The host's end of both: what `tracelark-cli start --serve=MODE` prints, or NULL if MODE is not one of theirs. */
char *tl_process_list_dup_answer(const char *mode);
