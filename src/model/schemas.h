/* A set of layouts. It is filled on one thread, and may then be shared by many. */
#pragma once

#include "base/errors.h"
#include "model/layout.h"

typedef struct TlSchemas TlSchemas;

TlSchemas *tl_schemas_new(void);
TlSchemas *tl_schemas_ref(TlSchemas *schemas);
void tl_schemas_unref(TlSchemas *schemas);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSchemas, tl_schemas_unref)

/* Lends the layouts of data/layouts/. */
const TlSchemas *tl_schemas_get_builtin(void);

/* Lends the layouts of one of the providers in data/layouts/windows/, which are parsed at the first call for it. NULL
 * if there is no file for this GUID. */
const TlSchemas *tl_schemas_get_windows_provider(const TlGuid *guid);

/* Adds the layouts of `text`; one with the key and version of an earlier one replaces it. A faulty statement is left
 * out and the others are kept; the error is the first fault, with its line. */
gboolean tl_schemas_add_text(TlSchemas *schemas, const char *text, GError **error);

/* In the order added. */
guint tl_schemas_get_n_layouts(const TlSchemas *schemas);
const TlLayout *tl_schemas_get_layout(const TlSchemas *schemas, guint index);

/* The layout of that version or, lacking it, the nearest older one or else the oldest; NULL if there is none.
 * The provider is told by `guid` or, where that is none, by `provider`, which may be NULL. */
const TlLayout *tl_schemas_find(const TlSchemas *schemas, TlKeyKind kind, const TlGuid *guid, const char *provider,
                                guint32 number, guint32 version);

/* The layout of that name among those written as `event *`, or NULL. Either name may be NULL. */
const TlLayout *tl_schemas_find_named(const TlSchemas *schemas, const char *provider, const char *name);

/* The name of the provider or class with this GUID, or NULL. */
const char *tl_schemas_find_provider(const TlSchemas *schemas, const TlGuid *guid);
