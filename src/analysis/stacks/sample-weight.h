/* How much one sample stands for.
 *
 * perf takes a sample after a number of counted events, which is the sample's period. With a frequency (the default)
 * or in a sampled group the period changes from one sample to the next, so samples must be weighed and not counted.
 */
#pragma once

#include "model/catalog.h"
#include "model/record.h"

/* The field that holds the period of a type's samples, or NULL. `layout` may be NULL. */
const TlField *tl_sample_find_period(const TlEventType *type, const TlLayout *layout);

/* The ns of CPU time that a CPU sample of this source stands for, or 0 if that is not known. `record` is the decoded
 * sample. It is only read if the source has a `sample_period`, and may otherwise be NULL. */
gint64 tl_sample_get_time(const TlSource *source, const TlRecord *record);
