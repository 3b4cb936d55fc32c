/* The feature sections of a recording, which describe the machine, the events and the files. A file has them at its
 * end; in pipe mode they come as records. */
#pragma once

#include "import/perf/setup.h"
#include "model/catalog.h"

#define TL_PERF_FEATURE_TRACING_DATA 1
#define TL_PERF_FEATURE_DIR_FORMAT 24
#define TL_PERF_N_FEATURES 32 /* that we read */

/* Starts out zeroed. */
typedef struct {
    char *texts[TL_PERF_N_FEATURES];
    guint32 n_cpus;
    gboolean has_date;
    guint64 utc; /* and what the records' clock read then */
    guint64 clock_at_utc;
} TlPerfFeatures;

void tl_perf_features_clear(TlPerfFeatures *features);

gboolean tl_perf_feature_is_read(guint64 feature);

/* FALSE if the section is damaged. */
gboolean tl_perf_features_read(TlPerfFeatures *features, TlPerfSetup *setup, guint64 feature, TlCursor section);

/* Takes in a record if it stands for a part of a file's header. FALSE if it is damaged. */
gboolean tl_perf_features_read_record(TlPerfFeatures *features, TlPerfSetup *setup, const TlPerfRecord *record);

/* The date at a time of the records' clock, or TL_NO_TIME. */
gint64 tl_perf_features_get_utc(const TlPerfFeatures *features, guint64 time);

/* Fills in the source and its properties. */
void tl_perf_features_describe(const TlPerfFeatures *features, const TlPerfSetup *setup, TlCatalog *catalog,
                               guint32 source);
