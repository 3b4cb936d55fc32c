/* What must be known to read a recording's records: the events that were opened (their perf_event_attr), the ids that
 * the kernel gave them, the formats of tracepoints, and the build ids of files. */
#pragma once

#include "import/perf/records.h"
#include "import/perf/tracepoint.h"

typedef struct {
    guint index;
    guint32 type;
    guint64 config;
    guint64 period; /* or with `is_frequency`, samples a second */
    gboolean is_frequency;
    gboolean is_inherited; /* by new threads and processes */
    gboolean sample_id_all;
    gint32 clock; /* a clockid_t, or -1 for perf's own */
    guint64 sample_type;
    guint64 read_format;
    guint64 branch_sample_type;
    guint64 user_regs_mask;
    guint64 intr_regs_mask;
    char *given_name; /* as the recorder spelled it, or NULL */
} TlPerfAttr;

typedef struct TlPerfSetup TlPerfSetup;

TlPerfSetup *tl_perf_setup_new(void);
void tl_perf_setup_free(TlPerfSetup *setup);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPerfSetup, tl_perf_setup_free)

/* Takes a struct perf_event_attr of any version; NULL if it is too short, or one too many. Where attrs differ in
 * sample_type, all must have PERF_SAMPLE_IDENTIFIER. More may be added while records are being decoded. */
TlPerfAttr *tl_perf_setup_add_attr(TlPerfSetup *setup, const void *data, gsize size);
void tl_perf_setup_add_id(TlPerfSetup *setup, const TlPerfAttr *attr, guint64 id);
void tl_perf_attr_set_name(TlPerfAttr *attr, TlCursor name);

/* The text of events/SYSTEM/NAME/format. Lends the tracepoint, or gives NULL if it is not one. */
const TlPerfTracepoint *tl_perf_setup_add_format(TlPerfSetup *setup, const char *system, const char *text, gsize size,
                                                 guint long_size);
void tl_perf_setup_add_build_id(TlPerfSetup *setup, const char *path, TlCursor id);

/* These lend, and give NULL for what is not there. */
TlPerfAttr *tl_perf_setup_get_attr(const TlPerfSetup *setup, guint index);
TlPerfAttr *tl_perf_setup_find_id(const TlPerfSetup *setup, guint64 id);
const TlPerfTracepoint *tl_perf_setup_find_tracepoint(const TlPerfSetup *setup, const TlPerfAttr *attr);
const char *tl_perf_setup_find_build_id(const TlPerfSetup *setup, const char *path);

/* "cycles": with modifiers such as ":u" only where they tell it from another event. */
char *tl_perf_setup_dup_name(const TlPerfSetup *setup, const TlPerfAttr *attr);

/* Whether its samples measure CPU time. So that none counts twice, that is the first clock or else the cycle counters.
 */
gboolean tl_perf_setup_measures_cpu(const TlPerfSetup *setup, const TlPerfAttr *attr);

/* Whether it counts nanoseconds. */
gboolean tl_perf_attr_is_clock(const TlPerfAttr *attr);

/* The time between such samples, or 0 if it is not known. */
gint64 tl_perf_attr_get_interval(const TlPerfAttr *attr);

/* Where and when a record was written. */
typedef struct {
    const TlPerfAttr *attr; /* NULL for the tool's own records */
    guint64 time;           /* 0 if it has none, like the records that describe what was there before the recording */
    gint32 pid;             /* -1 if not known, like the next two */
    gint32 tid;
    gint32 cpu;
} TlPerfOrigin;

/* Also takes the sample_id off the end of `record->body`. FALSE for a record too short or of no known event. */
gboolean tl_perf_setup_read_origin(const TlPerfSetup *setup, TlPerfRecord *record, TlPerfOrigin *origin);
