/* Writes a trace in the formats of other viewers (docs/automating.md). */
#pragma once

#include "privacy/masker.h"
#include "query/filter/filter.h"
#include "store/trace.h"

typedef enum {
    TL_EXPORT_CHROME, /* the JSON of Chrome's Trace Event Format */
    TL_EXPORT_OTLP,   /* OpenTelemetry's traces, as JSON lines */
} TlTraceExportFormat;

typedef struct {
    TlTraceExportFormat format;

    /* May be NULL. It chooses requests as in tl_requests_select(). Its times and process also narrow all the rest. */
    const TlFilter *filter;
    gboolean overwrite;
    TlMasker *masker;
} TlTraceExportOptions;

/* The file is streamed, appears whole or not at all, and only its owner can read it. */
gboolean tl_trace_export_save(TlTrace *trace, const TlTraceExportOptions *options, const char *path, const TlTask *task,
                              GError **error);
