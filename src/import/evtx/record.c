#include "import/evtx/record.h"

#include "base/bounds.h"
#include "import/xml/xml.h"

#define PARSER_OPTIONS (XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING)
#define REPLACEMENT_CHARACTER 0xfffd

static gint64 parse_number(const char *text, guint64 most, gint64 fallback)
{
    guint64 number;
    return tl_xml_parse_number(text, &number) && number <= most ? (gint64)number : fallback;
}

static TlGuid parse_guid(const char *text)
{
    TlGuid guid;
    return text != NULL && tl_guid_parse(text, &guid) ? guid : (TlGuid){0};
}

static void read_system(TlEvtxRecord *record, xmlNode *system)
{
    const xmlNode *provider = tl_xml_find_child(system, "Provider"), *id = tl_xml_find_child(system, "EventID");
    record->type = (TlEventType){
        .kind = TL_KEY_ID,
        .guid = parse_guid(tl_xml_get(provider, "Guid")),
        .provider = tl_xml_get(provider, "Name"),
        .id = (gint32)parse_number(tl_xml_get_text(id, NULL), G_MAXUINT16, -1),
        .opcode = (gint32)parse_number(tl_xml_get_text(tl_xml_find_child(system, "Opcode"), NULL), G_MAXUINT8, 0),
        .version = (guint32)parse_number(tl_xml_get_text(tl_xml_find_child(system, "Version"), NULL), G_MAXUINT8, 0),
        .level = (gint32)parse_number(tl_xml_get_text(tl_xml_find_child(system, "Level"), NULL), G_MAXUINT8, -1),
        .keywords = (guint64)parse_number(tl_xml_get_text(tl_xml_find_child(system, "Keywords"), NULL), G_MAXUINT64, 0),
        .pointer_size = 8,
        .flags = TL_TYPE_LOG_RECORD,
    };
    record->utc = tl_time_utc_from_iso(tl_xml_get(tl_xml_find_child(system, "TimeCreated"), "SystemTime"));
    record->machine = g_strdup(tl_xml_get_text(tl_xml_find_child(system, "Computer"), NULL));
    record->channel = g_strdup(tl_xml_get_text(tl_xml_find_child(system, "Channel"), NULL));

    const xmlNode *correlation = tl_xml_find_child(system, "Correlation"),
                  *execution = tl_xml_find_child(system, "Execution");
    record->activity = parse_guid(tl_xml_get(correlation, "ActivityID"));
    record->related = parse_guid(tl_xml_get(correlation, "RelatedActivityID"));
    record->pid = parse_number(tl_xml_get(execution, "ProcessID"), G_MAXUINT32 - 1, -1);
    record->tid = parse_number(tl_xml_get(execution, "ThreadID"), G_MAXUINT32 - 1, -1);
    record->cpu = parse_number(tl_xml_get(execution, "ProcessorID"), TL_MAX_CPUS - 1, -1);
    /* Only records that came through ETW name a processor. In the others, process 0 stands for none. */
    if (record->pid == 0 && record->cpu < 0)
        record->pid = record->tid = -1;
}

/* Every element without children is a value. libxml2 bounds the depth. */
static void read_values(TlEvtxRecord *record, xmlNode *parent)
{
    for (xmlNode *node = xmlFirstElementChild(parent); node != NULL; node = xmlNextElementSibling(node)) {
        const char *text = tl_xml_get_text(node, NULL);
        if (xmlFirstElementChild(node) != NULL) {
            read_values(record, node);
        } else if (record->values->len < TL_MAX_FIELDS && (text != NULL || !tl_xml_is(node, "Binary"))) {
            const char *name = tl_xml_is(node, "Data") ? tl_xml_get(node, "Name") : (const char *)node->name;
            g_array_append_vals(record->values, &(TlEvtxValue){g_strdup(name), g_strdup(text != NULL ? text : "")}, 1);
        }
    }
}

static void clear_value(gpointer data)
{
    TlEvtxValue *value = data;
    g_free(value->name);
    g_free(value->text);
}

/* Whether the end of a tag or another attribute comes next. */
static gboolean ends_attribute(const char *next)
{
    if (*next == ' ')
        return next[1 + strspn(next + 1, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ":_-.")] == '=';
    return *next == '>' || (*next == '/' && next[1] == '>');
}

static gboolean begins_entity(const char *text)
{
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (guint i = 0; i < G_N_ELEMENTS(entities); i++)
        if (strncmp(text, entities[i], strlen(entities[i])) == 0)
            return TRUE;
    return FALSE;
}

/* libevtx leaves the values of attributes unescaped, and passes on characters that XML forbids or changes. */
static char *dup_well_formed(const char *xml)
{
    g_autofree char *valid = g_utf8_make_valid(xml, -1);
    GString *out = g_string_sized_new(strlen(valid));
    gboolean in_tag = FALSE, in_value = FALSE;
    for (const char *at = valid; *at != '\0'; at++) {
        if (*at == '"' && in_tag && (!in_value || ends_attribute(at + 1))) {
            in_value = !in_value;
            g_string_append_c(out, '"');
        } else if (*at == '\r' || (in_value && (*at == '"' || *at == '<' || (*at == '&' && !begins_entity(at))))) {
            g_string_append_printf(out, "&#%d;", *at);
        } else if (*at == '\xef' && at[1] == '\xbf' && (guint8)at[2] >= 0xbe) { /* U+FFFE and U+FFFF */
            g_string_append_unichar(out, REPLACEMENT_CHARACTER);
            at += 2;
        } else {
            in_tag = in_value || *at == '<' || (in_tag && *at != '>');
            g_string_append_c(out, (guint8)*at < ' ' && *at != '\t' && *at != '\n' ? ' ' : *at);
        }
    }
    return g_string_free(out, FALSE);
}

gboolean tl_evtx_record_parse(TlEvtxRecord *record, const char *xml)
{
    g_autofree char *valid = dup_well_formed(xml);
    xmlParserCtxt *parser = tl_xml_new_parser();
    *record = (TlEvtxRecord){xmlCtxtReadDoc(parser, (const xmlChar *)valid, NULL, "UTF-8", PARSER_OPTIONS),
                             .values = g_array_new(FALSE, FALSE, sizeof(TlEvtxValue))};
    xmlFreeParserCtxt(parser);
    g_array_set_clear_func(record->values, clear_value);
    xmlNode *event = record->xml != NULL ? xmlDocGetRootElement(record->xml) : NULL;
    xmlNode *system = tl_xml_find_child(event, "System");
    if (system == NULL)
        return FALSE;
    read_system(record, system);
    for (xmlNode *node = xmlNextElementSibling(system); node != NULL; node = xmlNextElementSibling(node))
        if (!tl_xml_is(node, "RenderingInfo"))
            read_values(record, node);

    record->raw_payload =
        tl_xml_get_text(tl_xml_find_child(tl_xml_find_child(event, "ProcessingErrorData"), "EventPayload"), NULL);

    /* A record that was forwarded from another machine may bring its message. */
    const char *message =
        tl_xml_get_text(tl_xml_find_child(tl_xml_find_child(event, "RenderingInfo"), "Message"), NULL);
    if (message != NULL && record->values->len < TL_MAX_FIELDS)
        g_array_append_vals(record->values, &(TlEvtxValue){g_strdup("RenderedMessage"), g_strdup(message)}, 1);
    return record->type.id >= 0 && record->utc != TL_NO_TIME;
}

void tl_evtx_record_clear(TlEvtxRecord *record)
{
    g_clear_pointer(&record->xml, xmlFreeDoc);
    g_free(record->machine);
    g_free(record->channel);
    g_clear_pointer(&record->values, g_array_unref);
}
