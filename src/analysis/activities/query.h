/* Activities in queries: their computed columns, and Only This Activity.
 *
 * The key of an activity is its path or GUID. Where several activities had that id, "@" and a time in ms pick the one
 * that began last by then.
 */
#pragma once

#include "query/events/extensions.h"

extern const TlComputedColumn tl_column_duration;       /* DURATION_MSEC, on a Stop */
extern const TlComputedColumn tl_column_activity_label; /* StartStopActivity: "Lookup(//1/3/1/)" */
extern const TlComputedColumn tl_column_activity_chain; /* ActivityInfo: "Connection > Request > Lookup" */
extern const TlActivityProvider tl_activity_provider;

/* How many separate activities a key without a time stands for. 0 for any other key, and once cancelled. */
guint tl_activity_key_count_owners(TlTrace *trace, const char *key, const TlTask *task);
