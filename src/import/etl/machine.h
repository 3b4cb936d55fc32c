/* One recorded machine, which several files may describe: its processes, threads, modules and hardware. */
#pragma once

#include "import/etl/merge.h"
#include "import/etl/roles.h"
#include "model/sink.h"

typedef struct TlEtlMachine TlEtlMachine;

/* `host` is the first of its sources. */
TlEtlMachine *tl_etl_machine_new(TlSink *sink, guint32 host);
void tl_etl_machine_free(TlEtlMachine *machine);

/* Updates the processes and threads from a record for which tl_etl_role_describes_machine() holds. */
void tl_etl_machine_learn(TlEtlMachine *machine, const TlEtlEntry *entry, const TlEtlMeaning *meaning);

/* The catalog's thread that the record is about. Call tl_etl_machine_learn() for the record first. */
guint32 tl_etl_machine_get_subject(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning);

/* Notes that the thread began the file operation of this record, so that its end is given to the same thread. */
void tl_etl_machine_start_operation(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning,
                                    guint32 thread);

/* Call it after the last event. It gives each of the machine's sources the properties that any of them recorded. */
void tl_etl_machine_finish(TlEtlMachine *machine);
