/* One ETL file of a trace: what its logfile header says, where its clock lies on the trace's axis, and what it lost. */
#pragma once

#include "import/importer.h"

#define TL_ETL_BUFFER_HEADER 72
#define TL_ETL_ZONE_SIZE 176
#define TL_ETL_MAX_BUFFER (16 << 20) /* the most that Windows allows */

typedef struct {
    guint64 count;   /* by the logfile header */
    guint64 n_marks; /* records and buffer flags that tell of a loss, of one or more each */
    gint64 start;    /* the stretch that those cover */
    gint64 end;
} TlEtlLoss;

typedef struct {
    const TlTraceFile *input;
    TlCatalog *catalog;
    guint32 source;
    guint32 host;

    guint32 buffer_size; /* no buffer is larger */
    guint32 n_buffers;   /* this and n_start_buffers are as the header gives them */
    guint32 n_start_buffers;
    guint64 max_size; /* in bytes; 0 for no limit */
    gboolean circular;
    gboolean closed;
    gboolean cut; /* it has fewer buffers than were written */

    guint32 build; /* build, n_cpus and boot together identify a machine */
    guint32 n_cpus;
    guint64 boot;

    guint32 clock;
    guint64 frequency;
    guint64 first_ticks; /* of the logfile header */
    guint64 zero_ticks;  /* a reading of the clock, and its time */
    gint64 zero_time;

    guint8 zone[TL_ETL_ZONE_SIZE]; /* the recorder's TIME_ZONE_INFORMATION */

    TlEtlLoss lost_events;
    TlEtlLoss lost_buffers;
} TlEtlFile;

gboolean tl_etl_file_sniff(const guint8 *head, gsize size);

/* Reads the logfile header and adds the file to the catalog as a source. If one of the `earlier` TlEtlFiles is from the
 * same boot of the same machine, they share a host and a clock. Free the result with g_free(). */
TlEtlFile *tl_etl_file_open(const TlTraceFile *input, const GPtrArray *earlier, TlCatalog *catalog, GError **error);

static inline gint64 tl_etl_file_get_time(const TlEtlFile *file, guint64 ticks)
{
    return file->zero_time + tl_time_from_ticks((gint64)(ticks - file->zero_ticks), file->frequency);
}

/* Of the recorder's zone at this date, in minutes east; `fallback` if the header has no sound zone. */
gint32 tl_etl_file_get_utc_offset(const TlEtlFile *file, gint64 utc, gint32 fallback);

void tl_etl_loss_mark(TlEtlLoss *loss, gint64 start, gint64 end);

/* Tells the catalog that events of one processor may be missing in this stretch. `end` may be TL_NO_TIME. */
void tl_etl_file_add_gap(const TlEtlFile *file, guint cpu, gint64 start, gint64 end);

/* Once all records are read: adds the faults for what the recorder lost. */
void tl_etl_file_report_losses(const TlEtlFile *file);
