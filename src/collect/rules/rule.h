/* A stop rule of the flight recorder (docs/recording.md):
 *
 *     request>5000ms   gc>200ms   blocked[:THREAD]>1000ms   activity:NAME>100ms   exception~REGEX   event:QUERY
 */
#pragma once

#include "base/errors.h"

typedef enum {
    TL_RULE_REQUEST,
    TL_RULE_GC,
    TL_RULE_BLOCKED,
    TL_RULE_ACTIVITY,
    TL_RULE_EXCEPTION,
    TL_RULE_EVENT,
} TlRuleKind;

typedef struct {
    TlRuleKind kind;
    char *text;       /* as typed */
    char *subject;    /* NAME, THREAD, REGEX or QUERY; or NULL */
    gint64 threshold; /* nanoseconds; 0 for the last two kinds */
} TlRule;

/* Errors are TL_ERROR_USAGE. */
TlRule *tl_rule_parse(const char *text, GError **error);
void tl_rule_free(TlRule *rule);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRule, tl_rule_free)

/* The providers that it cannot do without, as -p takes them; or NULL. */
const char *tl_rule_get_providers(const TlRule *rule);
