/* The rules of data/privacy/masking-rules.ini, compiled. A set of them is a guint64 with a bit for each. */
#pragma once

#include "privacy/hints.h"

#include <pcre2.h>

#define TL_MAX_MASK_RULES 64

/* Each expression may be NULL. They match bytes, in which all that is not ASCII counts as one kind of character. */
typedef struct {
    pcre2_code *field;
    pcre2_code *condition;
    pcre2_code *pattern;
} TlMaskRule;

typedef struct {
    TlMaskRule rules[TL_MAX_MASK_RULES];
    guint n_rules;
    guint64 secret; /* the others serve only for redacting */
    guint64 repeats_secrets;
    guint64 gives_stand_in; /* although it is a rule for secrets */
    guint64 by_field;       /* those that hold only for some names */
    guint64 by_hint;        /* those that can match only where `hints` finds them */
    TlHints *hints;
} TlMaskRules;

/* Compiles them on first use. Any thread may use the result. */
const TlMaskRules *tl_mask_rules_get(void);

/* One more expression, compiled as the rules' own are. It must be valid. */
pcre2_code *tl_mask_rules_compile(const char *expression);
