/* What the writers of the two formats share. Private to this folder. */
#pragma once

#include "analysis/requests/waterfall.h"
#include "query/engine/definition.h"
#include "query/engine/query.h"

/* All of it is lent. */
typedef struct {
    TlTrace *trace;         /* masked already */
    const TlFilter *filter; /* has only times and a process */
    const TlRequests *requests;
    const GArray *numbers; /* guint32: the requests to write, ascending */
    gboolean wants_spans_outside_requests;
    const TlTask *task;
    GString *out; /* what is not yet in the file */
    int fd;
    const char *path;
} TlExporter;

/* Call it after each record. It moves `out` to the file once that is large, and checks the task. */
gboolean tl_exporter_flush(const TlExporter *exporter, GError **error);

/* Some columns of a table's rows, read a page at a time:
 *
 *     g_auto(TlRowReader) reader = {0};
 *     if (!tl_row_reader_open(&reader, ...)) ...
 *     while (tl_row_reader_next(&reader)) ...
 *     return tl_row_reader_finish(&reader, error);
 */
typedef struct {
    const TlTask *task;
    TlResult *result;
    TlTable *page;
    guint64 n_read; /* rows, up to the end of the page */
    guint row;      /* in the page */
    GError *error;
} TlRowReader;

void tl_row_reader_clear(TlRowReader *reader);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlRowReader, tl_row_reader_clear)

/* `columns` and `sort` are as in TlQuery. `filter` and `sort` may be NULL. */
gboolean tl_row_reader_open(TlRowReader *reader, const TlExporter *exporter, const TlTableDefinition *table,
                            const TlFilter *filter, const char *columns, const char *sort, GError **error);

/* The exporter's requests; and the spans that pass its filter and belong to no request, if those are wanted. */
gboolean tl_row_reader_open_requests(TlRowReader *reader, const TlExporter *exporter, const char *columns,
                                     GError **error);
gboolean tl_row_reader_open_other_spans(TlRowReader *reader, const TlExporter *exporter, const char *columns,
                                        GError **error);

/* FALSE at the end or on a failure, which tl_row_reader_finish() then reports. */
gboolean tl_row_reader_next(TlRowReader *reader);
gboolean tl_row_reader_finish(TlRowReader *reader, GError **error);

/* Of the current row, and lent until the next. A column that was not asked for is null. */
TlCell tl_row_reader_get(const TlRowReader *reader, const char *key);
const char *tl_row_reader_get_text(const TlRowReader *reader, const char *key); /* or NULL */
gint64 tl_row_reader_get_integer(const TlRowReader *reader, const char *key, gint64 if_null);

/* The times of a row of spans with the columns start_ms and "Time MSec". One whose duration is unknown has no length.
 */
TlStretch tl_row_reader_get_span_times(const TlRowReader *reader);

/* "GET /orders/{id}", as OpenTelemetry names a server's span. */
char *tl_export_dup_request_name(const TlRequests *requests, guint32 number);

/* "start", "end", "both" or NULL. */
const char *tl_export_get_missing_ends(const TlStep *step);

gboolean tl_export_write_chrome(const TlExporter *exporter, GError **error);
gboolean tl_export_write_otlp(const TlExporter *exporter, GError **error);
