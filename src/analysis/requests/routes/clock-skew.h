/* Tells from calls between machines how far their clocks differ.
 *
 * A request lies within the call that caused it, so each such pair bounds the difference of the two clocks from both
 * sides. A shift is suggested only if the clocks as they are break those bounds. It is the middle of the tightest
 * bounds or, where the pairs contradict each other, the median of their middles.
 */
#pragma once

#include "analysis/requests/requests.h"

typedef struct {
    char *file;     /* as --shift takes it */
    gint64 shift;   /* the ns to move it by, from where it lies now */
    char *sentence; /* translated: why */
} TlClockSkew;

/* A TlClockSkew for each file that should move. The first machine that makes calls stays where it is. */
GArray *tl_requests_find_clock_skews(TlTrace *trace, const TlTask *task, GError **error);
