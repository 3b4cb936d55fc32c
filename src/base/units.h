/* Figures as people read them, in labels and sentences. They have three significant digits, or all the digits before
 * the point if those are more, and are written as 1,240.5 in every language. */
#pragma once

#include "base/timestamp.h"

/* 0.0123, 4.5, 12.3, 1,240. */
char *tl_number_dup_text(double value);

/* 37 µs, 4.25 ms, 5,000 ms, 13.4 s, 13 min, 2.5 h; and a dash for TL_NO_TIME. */
char *tl_duration_dup_text(gint64 ns);

/* 512 bytes, 58.7 kB, 2.95 GB. A kilobyte is 1,000 bytes. */
char *tl_size_dup_text(guint64 bytes);
