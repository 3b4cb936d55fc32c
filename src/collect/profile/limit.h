/* When a collection ends, and how large it may get. */
#pragma once

#include "base/errors.h"

#define TL_MAX_SECONDS 1e9
#define TL_MAX_MB 100000000

/* What both a profile and the user may set. 0 and NULL leave it to the profile, and then to the default. */
typedef struct {
    double duration;   /* seconds */
    guint circular_mb; /* a megabyte is 1,000,000 bytes */
    guint max_mb;      /* of a collection that is not circular */
    GStrv stop_on;     /* rules, of which any one suffices */
    double after;      /* seconds to go on after a rule fires; negative if not set, since 0 is a choice */
} TlLimits;

/* Errors are TL_ERROR_USAGE, here and below. */
gboolean tl_limits_check(const TlLimits *limits, GError **error);

/* These read the value of the option or key `name`, and leave `value` as it is if `text` is NULL. A count is from 1.
 * Seconds may be written as [hh:]mm:ss. */
gboolean tl_limit_parse_count(const char *name, const char *text, guint max, guint *value, GError **error);
gboolean tl_limit_parse_seconds(const char *name, const char *text, gboolean may_be_zero, double *value,
                                GError **error);
