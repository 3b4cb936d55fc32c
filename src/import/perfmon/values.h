/* Stores the values of PerfMon's counters as events, which are the same for a binary log and for a text log. */
#pragma once

#include "model/sink.h"

/* \\MACHINE\OBJECT(INSTANCE)\COUNTER, in its parts. */
typedef struct {
    const char *machine; /* without the backslashes; may be NULL, like `instance` */
    const char *object;
    const char *instance;
    const char *counter;
} TlPerfmonPath;

/* Starts out zeroed, but for the sink and the source. */
typedef struct {
    TlSink *sink;
    guint32 source;
    guint32 type; /* plus 1; 0 until it is needed */
    GByteArray *payload;
    gboolean has_several_machines;
} TlPerfmonValues;

void tl_perfmon_values_clear(TlPerfmonValues *values);

/* Also names the source after the machine, unless the log has counters of several. */
void tl_perfmon_values_add(TlPerfmonValues *values, gint64 time, const TlPerfmonPath *path, double value);
