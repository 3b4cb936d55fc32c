/* One recorded machine, which several files may describe: its processes, threads, modules and hardware. */
#pragma once

#include "import/etl/merge.h"
#include "import/etl/roles.h"
#include "model/sink.h"

typedef struct TlEtlMachine TlEtlMachine;

/* `host` is the first of its sources. */
TlEtlMachine *tl_etl_machine_new(TlSink *sink, guint32 host);
void tl_etl_machine_free(TlEtlMachine *machine);

/* Takes note of what a record says whose role describes the machine. */
void tl_etl_machine_learn(TlEtlMachine *machine, const TlEtlEntry *entry, const TlEtlMeaning *meaning);

/* After that: the catalog's thread that the record is about. */
guint32 tl_etl_machine_get_subject(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning);

/* Notes that the thread began the file operation of this record, so that its end is given to the same thread. */
void tl_etl_machine_start_operation(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning,
                                    guint32 thread);

/* When the events end: gives all its sources what any of them told. */
void tl_etl_machine_finish(TlEtlMachine *machine);
