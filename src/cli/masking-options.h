/* --keep-secrets and --redact, which every verb takes that writes a file to be passed on. */
#pragma once

#include "cli/verb.h"
#include "privacy/masker.h"

typedef struct {
    gboolean keep_secrets;
    gboolean redact;
} TlMaskingFlags;

/* Entries for a verb's options. `flags` is a static TlMaskingFlags. */
#define TL_MASKING_OPTIONS(flags)                                                                                      \
    {"keep-secrets", 0, 0, G_OPTION_ARG_NONE, &(flags).keep_secrets, N_("Do not mask passwords, tokens and keys")},    \
    {                                                                                                                  \
        "redact", 0, 0, G_OPTION_ARG_NONE, &(flags).redact,                                                            \
            N_("Also replace query values, SQL literals, command arguments, messages and names")                       \
    }

/* Fails if both are given. */
gboolean tl_masking_flags_read(const TlMaskingFlags *flags, TlMasking *masking, GError **error);

/* Prints the result of a verb that wrote `path`: `sentence` and what was masked or, as CSV and JSON, the keys `file`,
 * `events` (unless `n_events` is NULL) and `masked`. */
gboolean tl_run_print_written(TlRun *run, const char *path, const char *sentence, const guint64 *n_events,
                              const TlMasker *masker, GError **error);
