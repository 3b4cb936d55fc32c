/* What the rules of findings share: the thresholds, and the figures of a table for each process. */
#pragma once

#include "analysis/findings/findings.h"
#include "query/engine/query.h"

/* Once `error` is set, the functions below give empty results, so a rule need not check each call. */
typedef struct {
    TlTrace *trace;
    const TlFilter *filter;
    const guint8 *processes; /* whether each process of the catalog passes the filter */
    TlStretch range;         /* the filter's times, cut to those that the trace covers */
    gint64 covered;          /* the ns that the trace covers of them */
    const TlTask *task;
    GError *error;
    GArray *findings; /* TlFinding */
    GPtrArray *texts; /* freed with the search */
} TlSearch;

/* A number of thresholds.ini, or `fallback` if that lacks it. */
double tl_threshold_get(const char *group, const char *key, double fallback);

/* How bad a figure is, by a group of thresholds.ini. `count` is the number of occurrences behind it. */
TlSeverity tl_threshold_rate(const char *group, double figure, guint64 count);

/* The same for `count` as a percentage of `all`. */
TlSeverity tl_threshold_rate_count(const char *group, guint64 count, guint64 all);

/* The same for the share that `time` is of `covered`. */
TlSeverity tl_search_rate_share(const TlSearch *search, const char *group, gint64 time, gint64 covered);

/* Whether findings may be about this process. */
gboolean tl_search_includes(const TlSearch *search, guint32 process);

/* The ns of the search's range in which these events of the process were recorded. */
gint64 tl_search_get_covered(const TlSearch *search, guint32 process, TlEventKinds events);

/* Adds a finding without a cost, about the whole range. The result is lent until the next is added. */
TlFinding *tl_search_add(TlSearch *search, const char *kind, TlSeverity severity, guint32 process, const char *format,
                         ...) G_GNUC_PRINTF(5, 6);
void tl_finding_add_sentence(TlFinding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes a text, and lends it for as long as the search lasts. */
const char *tl_search_keep(TlSearch *search, char *text);

/* Some rows of a table. */
typedef struct {
    const TlTableDefinition *table;
    const char *where;   /* or NULL */
    const char *measure; /* the column to add up, or NULL */
    TlEventKinds events; /* those that the table is made from */
} TlRowChoice;

typedef struct {
    guint32 process;
    gint64 covered; /* above 0 */
    guint64 count;
    gint64 sum; /* of the measure; 0 without one */
} TlProcessTotal;

/* A TlProcessTotal for each included process that has such rows. */
GArray *tl_search_add_up(TlSearch *search, const TlRowChoice *rows);

#define TL_FOR_EACH_TOTAL(total, totals)                                                                               \
    for (const TlProcessTotal *total = (const TlProcessTotal *)(totals)->data;                                         \
         total != NULL && total < (const TlProcessTotal *)(totals)->data + (totals)->len; total++)

/* The number of the rows of one process that pass `where`, which may be NULL. */
guint64 tl_search_count_rows(TlSearch *search, const TlTableDefinition *table, const char *where, guint32 process);

/* The result of a query on the rows of one process, cut to its first row. NULL if it has none. */
TlTable *tl_search_read_first(TlSearch *search, const TlRowChoice *rows, guint32 process, const TlQuery *query);

/* The value of the column `key` that has the greatest sum or, without a measure, the most rows. NULL if that value is
 * null, or has less than half of the total. It is kept with the search. */
const char *tl_search_find_main_value(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total,
                                      const char *key);

/* These make the evidence of a finding some rows of its process, whose times become its range; or the events of a type.
 * `options` is as in TlEvidence. */
void tl_search_refer_to_rows(TlSearch *search, TlFinding *finding, const TlRowChoice *rows, const char *options);
void tl_search_refer_to_events(TlSearch *search, TlFinding *finding, guint32 type);

/* Adds "KEY === TEXT" to the query of a finding's evidence. */
void tl_finding_add_condition(TlFinding *finding, const char *key, const char *text);

/* The number in a cell, with a time in ns; 0 for null. */
gint64 tl_table_get_number(const TlTable *table, guint row, const char *key);
