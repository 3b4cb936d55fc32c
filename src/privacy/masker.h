/* Takes credentials, or all that is private, out of what is written to a file (docs/privacy.md).
 *
 * A masker serves one file, and one thread at a time. data/privacy/masking-rules.ini says what it replaces.
 */
#pragma once

#include "store/write/writer.h"

typedef struct TlMasker TlMasker;

/* With TL_MASKING_NONE it changes nothing. */
TlMasker *tl_masker_new(TlMasking masking);
void tl_masker_free(TlMasker *masker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlMasker, tl_masker_free)

TlMasking tl_masker_get_masking(const TlMasker *masker);

/* How many values it has replaced. */
guint64 tl_masker_get_count(const TlMasker *masker);

/* Masks all that `writer` stores from now on, and records that in its sources. The masker must outlive the writer. */
void tl_masker_attach(TlMasker *masker, TlWriter *writer);

/* Tells it, before the events, the text of the investigation that the file will hold; it may be NULL. A credential that
 * the user searched for has no name beside it there, and is known only from being masked in an event. */
void tl_masker_expect_investigation(TlMasker *masker, const char *text);

/* The masked text, or NULL if nothing in it is replaced. `name` says what it is, such as "command_line". */
char *tl_masker_dup_text(TlMasker *masker, const char *name, const char *text);

/* What was done, as a sentence: "Masked 3 credentials." */
char *tl_masking_dup_summary(TlMasking masking, guint64 count);
char *tl_masker_dup_summary(const TlMasker *masker);
