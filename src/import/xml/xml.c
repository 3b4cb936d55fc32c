#include "import/xml/xml.h"

#include <errno.h>

xmlParserCtxt *tl_xml_new_parser(void)
{
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        xmlInitParser();
        g_once_init_leave(&ready, 1);
    }
    return xmlNewParserCtxt();
}

gboolean tl_xml_is(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE &&
           g_ascii_strcasecmp(tl_xml_skip_prefix((const char *)node->name), name) == 0;
}

const char *tl_xml_get(const xmlNode *node, const char *attribute)
{
    for (const xmlAttr *at = node != NULL ? node->properties : NULL; at != NULL; at = at->next) {
        if (g_ascii_strcasecmp((const char *)at->name, attribute) != 0 || at->children == NULL)
            continue;
        const char *text = (const char *)at->children->content;
        return text != NULL && *text != '\0' ? text : NULL;
    }
    return NULL;
}

xmlNode *tl_xml_find_child(const xmlNode *parent, const char *name)
{
    xmlNode *node = parent != NULL ? parent->children : NULL;
    while (node != NULL && !tl_xml_is(node, name))
        node = node->next;
    return node;
}

const char *tl_xml_get_text(const xmlNode *node, const char *fallback)
{
    return node != NULL && node->children != NULL && xmlNodeIsText(node->children)
               ? (const char *)node->children->content
               : fallback;
}

/* libxml2 bounds the depth of the tree. */
static void collect(const xmlNode *parent, const char *name, GPtrArray *found)
{
    for (xmlNode *node = parent->children; node != NULL; node = node->next) {
        if (tl_xml_is(node, name))
            g_ptr_array_add(found, node);
        else if (node->type == XML_ELEMENT_NODE)
            collect(node, name, found);
    }
}

GPtrArray *tl_xml_find_all(const xmlNode *root, const char *name)
{
    GPtrArray *found = g_ptr_array_new();
    collect(root, name, found);
    return found;
}

gboolean tl_xml_parse_number(const char *text, guint64 *number)
{
    while (text != NULL && g_ascii_isspace(*text))
        text++;
    if (text == NULL || !g_ascii_isdigit(text[*text == '-']))
        return FALSE;
    char *end;
    errno = 0;
    *number = g_ascii_strtoull(text, &end, g_ascii_strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return errno == 0 && end[strspn(end, " ")] == '\0';
}

const char *tl_xml_skip_prefix(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon != NULL ? colon + 1 : name;
}
