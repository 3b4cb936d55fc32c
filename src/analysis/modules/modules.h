/* The native images and .NET assemblies of each process: a row for each time that one was loaded.
 *
 * A load, the listings at the start and end of a trace, and an unload all make one row. So do the executable mappings
 * of one file on Linux. A module that was loaded before the trace began has no time of loading.
 */
#pragma once

#include "query/engine/definition.h"

typedef struct TlModules TlModules;

/* Lends the trace's .NET modules, working them out on first use. Any thread may use them. */
const TlModules *tl_modules_get_assemblies(TlTrace *trace, const TlTask *task, GError **error);

/* The name, as frames have it, of the .NET module that had this id at `time`; or NULL. It lasts as long as the trace.
 */
const char *tl_modules_find_assembly(const TlModules *modules, guint32 process, guint64 id, gint64 time);

/* Appends the positions (guint64) of the events that those names come from. */
void tl_modules_add_assembly_events(const TlModules *modules, GArray *positions);

/* A row's event is the first that tells of the module. */
extern const TlTableDefinition tl_modules_table;
