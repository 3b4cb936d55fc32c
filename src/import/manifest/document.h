/* A manifest as a tree with its string table. Names are matched without their namespace or letter case, because
 * manifests in the wild get both wrong. */
#pragma once

#include "base/errors.h"

#include <libxml/parser.h>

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

/* Any thread may call it. */
xmlParserCtxt *tl_xml_new_parser(void);

gboolean tl_xml_is(const xmlNode *node, const char *name);

/* NULL if the attribute is missing or empty, or `node` is NULL. */
const char *tl_xml_get(const xmlNode *node, const char *attribute);

/* A new array of the elements called `name` at any depth below `root`, in document order. */
GPtrArray *tl_xml_find_all(const xmlNode *root, const char *name);

/* Decimal or 0x hex. Takes NULL. */
gboolean tl_xml_parse_number(const char *text, guint64 *number);

/* "UInt32" for "win:UInt32". */
const char *tl_xml_skip_prefix(const char *name);
