/* What is worth a look in a trace, in plain sentences. data/findings/thresholds.ini says from when on. */
#pragma once

#include "analysis/baseline.h"
#include "query/engine/definition.h"

extern const TlTableDefinition tl_findings_table;

typedef enum {
    TL_SEVERITY_NONE,
    TL_SEVERITY_NOTE,
    TL_SEVERITY_PROBLEM,
} TlSeverity;

/* Where the evidence of a finding is. */
typedef struct {
    const char *verb;    /* static, like the next two */
    const char *options; /* more for the command line, quoted for a shell; or NULL */
    const char *view;    /* the id of a view of the window; NULL if that is the verb */
    char *where;         /* a query on the verb's rows, or NULL */
    char *type_name;     /* of the events, for the verb `events`; or NULL */
    gboolean has_request;
    guint64 request; /* the one to show first */
} TlEvidence;

typedef struct {
    const char *kind; /* static */
    TlSeverity severity;
    char *summary;   /* translated, and on one line */
    gint64 cost;     /* in ns, or TL_NO_TIME */
    TlStretch range; /* when it happened */
    guint32 process; /* its index in the catalog, or 0 */
    TlEvidence evidence;
    gint64 baseline_cost; /* what the baseline would cost with the same load; or TL_NO_TIME */
} TlFinding;

/* TlFinding, the costliest first; those without a cost come last. One of them is always about the trace's health. Of
 * `filter`, only the process and the times may be set. */
GArray *tl_findings_find(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);

/* TlFinding: what got worse since the baseline, the greatest added cost first. `baseline_filter` is from
 * tl_baseline_dup_filter(). `notes` gets new, translated sentences on what could not be compared. */
GArray *tl_findings_compare(TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline,
                            const TlFilter *baseline_filter, GPtrArray *notes, const TlTask *task, GError **error);

/* The rows of tl_findings_table. With a `baseline`, which may be NULL, they also have its cost and the change. */
TlTable *tl_findings_new_table(const GArray *findings, TlTrace *trace, const TlFilter *filter,
                               const TlBaseline *baseline);

/* A translated sentence that says so, if health is the only finding and no problem. Otherwise NULL. */
const char *tl_findings_get_all_clear(const GArray *findings);

/* Whether it is a program that records traces, or stands for idle processors. What those do is not activity. */
gboolean tl_process_is_overhead(const TlProcess *process);
