/* Values that were read at intervals, whoever read them: PerfMon, a program's EventCounters and Meters, or a collection
 * from /proc. data/bindings/counters.bindings says which events hold them. */
#pragma once

#include "base/long-array.h"
#include "query/engine/definition.h"

/* One instance of a counter. Each text member is listed in transfer() of counters.c too. */
typedef struct {
    guint32 process;      /* 0 if it has none */
    guint32 type;         /* of its first event */
    const char *machine;  /* this, `instance` and `unit` may be NULL */
    const char *category; /* a PerfMon object, an event source or a meter */
    const char *name;
    const char *instance;
    const char *title; /* for people */
    const char *unit;
    const char *overloads;  /* what is overloaded while it is high, as the kind of a finding; or NULL. Static */
    gboolean is_of_machine; /* it was read for the whole machine, and not by or for one process */
    gboolean is_main;       /* one of the few that sum up the state of a machine */
    gboolean is_cpu_use;    /* the schedule has the same figures */
    gboolean is_memory;     /* a size in bytes that people read in MB */
} TlCounter;

typedef struct {
    gint64 time;
    double value; /* finite */
    guint32 counter;
} TlCounterValue;

typedef struct {
    GPtrArray *counters; /* TlCounter */
    TlLongArray values;  /* TlCounterValue, in time order */
    guint64 n_left_out;  /* values of the counters beyond TL_MAX_COUNTERS */
    GStringChunk *strings;
} TlCounters;

#define TL_MAX_COUNTERS 200000

/* Lends them. They are kept with the trace. */
const TlCounters *tl_counters_get(TlTrace *trace, const TlTask *task, GError **error);

/* For a pass over many values: it bounds the memory in use. */
const TlCounterValue *tl_counters_get_value(const TlCounters *counters, gsize index);

/* Whether the trace has counters of machines, or else of processes. Reads no events. */
gboolean tl_counters_exist(TlTrace *trace, gboolean of_machines);

/* Whether events of the type are counters that a program or PerfMon reported. */
gboolean tl_counters_are_reported_by(TlTrace *trace, guint32 type);

extern const TlFactSet tl_counter_facts;
extern const TlTableDefinition tl_counters_table;
