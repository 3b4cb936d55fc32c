/* A manifest as a tree with its string table. */
#pragma once

#include "base/errors.h"
#include "import/xml/xml.h"

typedef struct {
    xmlDoc *xml;
    GHashTable *strings; /* id -> text, both lent by `xml` */
    GPtrArray *faults;   /* lent; may be NULL */
    long skipped_lines;  /* blank ones before the XML began */
} TlManifest;

TlManifest *tl_manifest_parse(const guint8 *data, gsize size, GPtrArray *faults, GError **error);
void tl_manifest_free(TlManifest *manifest);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlManifest, tl_manifest_free)

/* Reports a fault at the node's line. Returns FALSE. */
gboolean tl_manifest_report(TlManifest *manifest, const xmlNode *node, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The node's `message`, looked up in the string table if it refers to it. NULL if there is none. */
const char *tl_manifest_get_message(const TlManifest *manifest, const xmlNode *node);
