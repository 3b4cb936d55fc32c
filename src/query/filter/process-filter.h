/* The process and thread tests of a filter. Any thread may use one. */
#pragma once

#include "query/events/event-reader.h"
#include "query/filter/filter.h"
#include "query/filter/input.h"

/* Read-only. */
typedef struct {
    gboolean passes_all;
    guint8 *processes; /* a flag for each entry of the catalog */
    guint8 *threads;

    /* A context switch belongs to both its threads, which its payload names by id. */
    const TlField *(*switches)[2]; /* for each type; NULL if the trace has no switches or they are not wanted */
    GArray *lives;                 /* of all threads, ordered by id */
} TlProcessFilter;

TlProcessFilter *tl_process_filter_new(TlTrace *trace, const TlFilter *wanted, TlInputPlace *place, GError **error);
void tl_process_filter_free(TlProcessFilter *filter);

/* Keeps those of the `count` rows of the reader's block that pass, and returns their number. */
guint tl_process_filter_keep(const TlProcessFilter *filter, TlEventReader *reader, guint16 *rows, guint count);

/* Keeps the events of one process, by its index in the catalog. */
void tl_filter_set_process(TlFilter *filter, TlTrace *trace, guint32 index);
