/* Reading the XML of manifests, event logs and failed-request files. Names are matched without their namespace or
 * letter case, because manifests in the wild get both wrong. */
#pragma once

#include <glib.h>
#include <libxml/parser.h>

/* Any thread may call it. */
xmlParserCtxt *tl_xml_new_parser(void);

gboolean tl_xml_is(const xmlNode *node, const char *name);

/* NULL if the attribute is missing or empty, or `node` is NULL. */
const char *tl_xml_get(const xmlNode *node, const char *attribute);

/* The first child element with this name. NULL if there is none, or `parent` is NULL. */
xmlNode *tl_xml_find_child(const xmlNode *parent, const char *name);

/* The text that an element begins with; `fallback` if it has none, or `node` is NULL. */
const char *tl_xml_get_text(const xmlNode *node, const char *fallback);

/* A new array of the elements called `name` at any depth below `root`, in document order. */
GPtrArray *tl_xml_find_all(const xmlNode *root, const char *name);

/* Decimal or 0x hex. Takes NULL. */
gboolean tl_xml_parse_number(const char *text, guint64 *number);

/* "UInt32" for "win:UInt32". */
const char *tl_xml_skip_prefix(const char *name);
