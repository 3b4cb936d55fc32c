#include "import/manifest/document.h"

#include "base/text-files/text-file.h"

#define STRING_REFERENCE "$(string."

typedef struct {
    char *message;
    int line;
} FirstError;

gboolean tl_manifest_report(TlManifest *manifest, const xmlNode *node, const char *format, ...)
{
    if (manifest->faults == NULL)
        return FALSE;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    long line = xmlGetLineNo(node) + manifest->skipped_lines;
    g_ptr_array_add(manifest->faults, g_strdup_printf(_("line %ld: %s"), line, cause));
    return FALSE;
}

const char *tl_manifest_get_message(const TlManifest *manifest, const xmlNode *node)
{
    const char *message = tl_xml_get(node, "message");
    if (message == NULL || !g_str_has_prefix(message, "$("))
        return message;
    if (g_ascii_strncasecmp(message, STRING_REFERENCE, strlen(STRING_REFERENCE)) != 0)
        return NULL;
    const char *start = message + strlen(STRING_REFERENCE), *end = strrchr(start, ')');
    g_autofree char *id = end != NULL ? g_strndup(start, (gsize)(end - start)) : g_strdup(start);
    return g_hash_table_lookup(manifest->strings, id);
}

/* English wins, and otherwise the first language that has the string. */
static void read_strings(TlManifest *manifest)
{
    g_autoptr(GPtrArray) tables = tl_xml_find_all((xmlNode *)manifest->xml, "stringTable");
    for (guint i = 0; i < tables->len; i++) {
        const xmlNode *table = tables->pdata[i];
        const char *culture = table->parent->type == XML_ELEMENT_NODE ? tl_xml_get(table->parent, "culture") : NULL;
        gboolean english = culture != NULL && g_ascii_strncasecmp(culture, "en", 2) == 0;
        for (const xmlNode *node = table->children; node != NULL; node = node->next) {
            const char *id = tl_xml_is(node, "string") ? tl_xml_get(node, "id") : NULL;
            if (id != NULL && (english || !g_hash_table_contains(manifest->strings, id)))
                g_hash_table_insert(manifest->strings, (char *)id, (char *)tl_xml_get(node, "value"));
        }
    }
}

static void keep_first_error(xmlParserCtxt *parser, const char *message, int line)
{
    FirstError *first = parser->_private;
    if (first->message == NULL)
        *first = (FirstError){g_strstrip(g_strdelimit(g_utf8_make_valid(message, -1), "\n", ' ')), line};
}

static void on_error(void *parser, const xmlError *error)
{
    if (error->level == XML_ERR_FATAL && error->message != NULL)
        keep_first_error(parser, error->message, error->line);
}

static void on_entity(void *data, const xmlChar *name, int type, const xmlChar *public_id, const xmlChar *system_id,
                      xmlChar *content)
{
    xmlParserCtxt *parser = data;
    keep_first_error(parser, _("a manifest may not declare entities"), parser->input->line);
    xmlStopParser(parser);
}

/* NULL if there was any error. */
static xmlDoc *parse_xml(const char *data, gsize size, FirstError *first)
{
    xmlParserCtxt *parser = tl_xml_new_parser();
    parser->_private = first;
    parser->sax->serror = (xmlStructuredErrorFunc)on_error; /* its parameter is const only from libxml2 2.12 */
    parser->sax->entityDecl = on_entity;
    int options = XML_PARSE_NONET | XML_PARSE_BIG_LINES | XML_PARSE_NOBLANKS;
    /* The declaration often names an encoding that the file lost when it was saved again as UTF-8. */
    if (g_utf8_validate_len(data, size, NULL))
        options |= XML_PARSE_IGNORE_ENC;
    xmlDoc *xml = xmlCtxtReadMemory(parser, data, (int)MIN(size, G_MAXINT), NULL, NULL, options);
    xmlFreeParserCtxt(parser);
    if (first->message != NULL)
        g_clear_pointer(&xml, xmlFreeDoc);
    return xml;
}

/* Editors leave files that are text but not quite XML: with a declaration that names the wrong encoding or follows an
 * empty line, or with zeros at the end. */
static void parse_as_text(TlManifest *manifest, const guint8 *data, gsize size, FirstError *first)
{
    g_autofree char *text = tl_text_file_to_utf8(data, size, NULL);
    if (text == NULL)
        return;
    const char *start = text;
    for (; g_ascii_isspace(*start); start++)
        manifest->skipped_lines += *start == '\n';
    g_clear_pointer(&first->message, g_free);
    manifest->xml = parse_xml(start, strlen(start), first);
}

TlManifest *tl_manifest_parse(const guint8 *data, gsize size, GPtrArray *faults, GError **error)
{
    g_autoptr(TlManifest) manifest = g_new0(TlManifest, 1);
    manifest->faults = faults;
    manifest->strings = g_hash_table_new(g_str_hash, g_str_equal);

    FirstError first = {NULL, 1};
    manifest->xml = parse_xml((const char *)data, size, &first);
    if (manifest->xml == NULL)
        parse_as_text(manifest, data, size, &first);
    g_autofree char *message = first.message;
    if (manifest->xml == NULL) {
        tl_fail(error, TL_ERROR_DAMAGED, N_("line %ld: %s"), first.line + manifest->skipped_lines,
                message != NULL ? message : _("this is not XML"));
        return NULL;
    }
    read_strings(manifest);
    return g_steal_pointer(&manifest);
}

void tl_manifest_free(TlManifest *manifest)
{
    g_hash_table_unref(manifest->strings);
    xmlFreeDoc(manifest->xml);
    g_free(manifest);
}
