/* PerfMon's binary log (.blg), which is an ETL file with two kinds of record.
 *
 * A catalog lists the counters. A sample has a block of raw numbers for each counter of the catalog, in the same order.
 * Either may be split over several records. Microsoft does not document this: it was worked out from a real log and
 * the structs of pdh.h. So every length is checked, and whatever has another form is reported and not guessed at.
 */
#pragma once

#include "import/etl/merge.h"

typedef struct TlBlgReader TlBlgReader;

/* For one file, which is lent. */
TlBlgReader *tl_blg_reader_new(TlSink *sink, const TlEtlFile *file);
void tl_blg_reader_free(TlBlgReader *reader);

/* Takes the next record of PerfMon's provider, and adds an event for each value once a sample is whole. */
void tl_blg_reader_add_record(TlBlgReader *reader, const TlEtlRecord *record);

/* After the last record: reports what could not be read. */
void tl_blg_reader_finish(TlBlgReader *reader);
