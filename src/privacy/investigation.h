/* Masks the notes and views that an archive carries (query/save/investigation.h). */
#pragma once

#include "privacy/masker.h"

/* The name of the source's property that holds them, as the text of a dictionary. */
#define TL_INVESTIGATION_PROPERTY "Investigation"

/* The masked text. Each of `secrets` is replaced wherever it stands. Redacting also drops all that the user typed into
 * a view, because no rule can tell what a search was for. */
char *tl_masker_dup_investigation(TlMasker *masker, const char *text, const GPtrArray *secrets);
