#include "import/perfmon/formulas.h"

#include <math.h>

#define CLOCK_MASK 0x00300000
#define CLOCK_100NS 0x00100000

/* N is the count and D what it is divided by. dN and dD are their changes, F is the clock's frequency, and B the number
 * of things that a multi-timer watches. */
typedef enum {
    NO_NUMBER,
    COUNT,       /* N */
    FRACTION,    /* 100 N / D */
    AGE,         /* (D - N) / F */
    CHANGE,      /* dN; from here on, two readings are needed */
    RATE,        /* dN / (dD / F) */
    MEAN,        /* dN / dD */
    MEAN_TIME,   /* (dN / F) / dD */
    SHARE,       /* 100 dN / dD */
    OTHER_SHARE, /* 100 (1 - dN / dD) */
    MULTI_RATE,  /* 100 dN / (dD / F) / B */
    MULTI_SHARE, /* 100 dN / dD / B */
    MULTI_OTHER, /* 100 (B - dN / dD) */
} Kind;

struct TlPerfmonFormula {
    guint32 type;
    Kind kind;
};

static const TlPerfmonFormula formulas[] = {
    {0x00000000, COUNT},       /* PERF_COUNTER_RAWCOUNT_HEX */
    {0x00000100, COUNT},       /* PERF_COUNTER_LARGE_RAWCOUNT_HEX */
    {0x00010000, COUNT},       /* PERF_COUNTER_RAWCOUNT */
    {0x00010100, COUNT},       /* PERF_COUNTER_LARGE_RAWCOUNT */
    {0x20020400, FRACTION},    /* PERF_RAW_FRACTION */
    {0x20020500, FRACTION},    /* PERF_LARGE_RAW_FRACTION */
    {0x30240500, AGE},         /* PERF_ELAPSED_TIME */
    {0x00400400, CHANGE},      /* PERF_COUNTER_DELTA */
    {0x00400500, CHANGE},      /* PERF_COUNTER_LARGE_DELTA */
    {0x10410400, RATE},        /* PERF_COUNTER_COUNTER */
    {0x10410500, RATE},        /* PERF_COUNTER_BULK_COUNT */
    {0x00410400, RATE},        /* PERF_SAMPLE_COUNTER */
    {0x00450400, MEAN},        /* PERF_COUNTER_QUEUELEN_TYPE */
    {0x00450500, MEAN},        /* PERF_COUNTER_LARGE_QUEUELEN_TYPE */
    {0x00550500, MEAN},        /* PERF_COUNTER_100NS_QUEUELEN_TYPE */
    {0x00650500, MEAN},        /* PERF_COUNTER_OBJ_TIME_QUEUELEN_TYPE */
    {0x40020500, MEAN},        /* PERF_AVERAGE_BULK */
    {0x30020400, MEAN_TIME},   /* PERF_AVERAGE_TIMER */
    {0x20410500, SHARE},       /* PERF_COUNTER_TIMER */
    {0x20510500, SHARE},       /* PERF_100NSEC_TIMER */
    {0x20610500, SHARE},       /* PERF_OBJ_TIME_TIMER */
    {0x20470500, SHARE},       /* PERF_PRECISION_SYSTEM_TIMER */
    {0x20570500, SHARE},       /* PERF_PRECISION_100NS_TIMER */
    {0x20670500, SHARE},       /* PERF_PRECISION_OBJECT_TIMER */
    {0x20c20400, SHARE},       /* PERF_SAMPLE_FRACTION */
    {0x21410500, OTHER_SHARE}, /* PERF_COUNTER_TIMER_INV */
    {0x21510500, OTHER_SHARE}, /* PERF_100NSEC_TIMER_INV */
    {0x22410500, MULTI_RATE},  /* PERF_COUNTER_MULTI_TIMER */
    {0x22510500, MULTI_SHARE}, /* PERF_100NSEC_MULTI_TIMER */
    {0x23410500, MULTI_OTHER}, /* PERF_COUNTER_MULTI_TIMER_INV */
    {0x23510500, MULTI_OTHER}, /* PERF_100NSEC_MULTI_TIMER_INV */
    {0x00000b00, NO_NUMBER},   /* PERF_COUNTER_TEXT */
    {0x40000200, NO_NUMBER},   /* PERF_COUNTER_NODATA */
    {0x40030401, NO_NUMBER},   /* PERF_SAMPLE_BASE */
    {0x40030402, NO_NUMBER},   /* PERF_AVERAGE_BASE */
    {0x40030403, NO_NUMBER},   /* PERF_RAW_BASE */
    {0x40030500, NO_NUMBER},   /* PERF_LARGE_RAW_BASE */
    {0x42030500, NO_NUMBER},   /* PERF_COUNTER_MULTI_BASE */
};

const TlPerfmonFormula *tl_perfmon_formula_find(guint32 type)
{
    for (guint i = 0; i < G_N_ELEMENTS(formulas); i++)
        if (formulas[i].type == type)
            return &formulas[i];
    return NULL;
}

static double divide(double dividend, double divisor)
{
    return divisor != 0 ? dividend / divisor : NAN;
}

static double apply_to_changes(Kind kind, double frequency, double change, double base, double multi_count)
{
    /* Like PerfMon, give 0 for a mean over nothing, such as the size of a read when nothing was read. */
    double mean = base > 0 ? change / base : 0;
    switch (kind) {
    case CHANGE:
        return change;
    case RATE:
        return divide(change, divide(base, frequency));
    case MEAN:
        return mean;
    case MEAN_TIME:
        return divide(mean, frequency);
    case SHARE:
        return 100 * mean;
    case OTHER_SHARE:
        return base > 0 ? 100 * MAX(1 - mean, 0) : NAN;
    case MULTI_RATE:
        return divide(100 * mean * frequency, multi_count);
    case MULTI_SHARE:
        return divide(100 * mean, multi_count);
    default:
        return base > 0 ? 100 * MAX(multi_count - mean, 0) : NAN;
    }
}

double tl_perfmon_formula_apply(const TlPerfmonFormula *formula, guint64 frequency, const TlPerfmonRaw *earlier,
                                const TlPerfmonRaw *now)
{
    if (formula->kind == COUNT)
        return (double)now->first;
    if (formula->kind == FRACTION)
        return now->second > 0 ? 100 * (double)now->first / (double)now->second : 0;
    if (formula->kind == AGE && now->second >= now->first)
        return divide((double)(now->second - now->first), (double)frequency);
    if (formula->kind < CHANGE || earlier == NULL || now->first < earlier->first || now->second < earlier->second)
        return NAN;
    return apply_to_changes(formula->kind, (double)frequency, (double)(now->first - earlier->first),
                            (double)(now->second - earlier->second), now->multi_count);
}

gboolean tl_perfmon_type_has_100ns_clock(guint32 type)
{
    return (type & CLOCK_MASK) == CLOCK_100NS;
}
