/* Turns the raw numbers of a Windows performance counter into the value that PerfMon shows. The types are those of
 * winperf.h, and the formulas those of Microsoft's page "Calculating Counter Values". */
#pragma once

#include <glib.h>

/* A PDH_RAW_COUNTER. */
typedef struct {
    guint64 first;  /* the count */
    guint64 second; /* what it is divided by: a clock, or the counter's base */
    guint32 multi_count;
} TlPerfmonRaw;

typedef struct TlPerfmonFormula TlPerfmonFormula;

/* NULL for a type that is not known. */
const TlPerfmonFormula *tl_perfmon_formula_find(guint32 type);

/* NAN if there is no value: `earlier` is needed and NULL, the counter was reset, or the type holds no number.
 * `frequency` is that of the counter's clock. */
double tl_perfmon_formula_apply(const TlPerfmonFormula *formula, guint64 frequency, const TlPerfmonRaw *earlier,
                                const TlPerfmonRaw *now);

/* Whether the type's clock counts in units of 100 ns. The counters of Windows itself then use the date in UTC. */
gboolean tl_perfmon_type_has_100ns_clock(guint32 type);
