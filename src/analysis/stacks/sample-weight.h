/* How much one sample stands for.
 *
 * perf takes a sample after a number of counted events, which is the sample's period. With a frequency (the default)
 * or in a sampled group the period changes from one sample to the next, so samples must be weighed and not counted.
 */
#pragma once

#include "facts/binder.h"

/* The interval between samples that is assumed where a source does not tell it. */
#define TL_USUAL_SAMPLE_INTERVAL TL_NS_PER_MS

/* Lends the binder that the functions below take. Each also takes a sample's type and its decoded payload. */
const TlBinder *tl_samples_get_binder(const TlTrace *trace);

/* The field that holds the period of a type's samples, or NULL. */
const TlField *tl_sample_find_period(const TlBinder *binder, guint32 type);

/* The ns of CPU time that a CPU sample of this source stands for, or 0 if that is not known. `record` is only read if
 * the source has a `sample_period`, and may otherwise be NULL. */
gint64 tl_sample_get_time(const TlBinder *binder, const TlSource *source, guint32 type, const TlRecord *record);

/* The address of the instruction at which it was taken, or 0. */
guint64 tl_sample_get_address(const TlBinder *binder, guint32 type, const TlRecord *record);
