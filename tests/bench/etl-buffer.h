/* Writes the buffers of large ETL files to standard output. */
#pragma once

#include <glib.h>

#define ETL_BUFFER_SIZE 65536
#define ETL_HEADER_SIZE 72

/* Writes `records` as one buffer, and empties the array. */
void write_etl_buffer(GByteArray *records, guint64 number, guint16 cpu, gboolean xpress);
