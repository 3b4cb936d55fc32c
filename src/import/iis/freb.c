/* The XML files of IIS's Failed Request Tracing (FREB). Each holds the ETW events of one request as text. They are
 * turned back into the payloads of the built-in layouts, so that they are the same events as in an ETL file. */
#include "base/bounds.h"
#include "base/text-files/text-file.h"
#include "base/text.h"
#include "import/importer.h"
#include "import/xml/values.h"
#include "import/xml/xml.h"
#include "model/record.h"
#include "model/schemas.h"
#include "model/tracker.h"

#define MAX_TEXT_SIZE (32 << 20) /* IIS stops at 1 MB by default, and the tree takes several times the text's size */
#define MAX_DATA 256
#define MAX_FREB_TYPES 4096
#define IIS_PROVIDER "IIS_Trace"
#define OPCODE_START 1
#define OPCODE_END 2

/* These stand in for the events that start and end a request, if the tracing rule left those out. */
#define HEADER_EVENT "provider IIS_FailedRequest\nevent "
#define START_LAYOUT HEADER_EVENT "1 v0 Request/Start ContextId:guid url:astr verb:astr siteId:astr\n"
#define STOP_LAYOUT HEADER_EVENT "2 v0 Request/Stop ContextId:guid status:astr substatus:astr\n"

static const TlGuid general_class = TL_GUID(0xd42cf7ef, 0xde92, 0x473e, 0x8b6c, 0x621ea663113a);

static const char *const shown_attributes[][2] = {
    {"url", N_("URL")},
    {"statusCode", N_("Status")},
    {"timeTaken", N_("Time Taken (ms)")},
    {"failureReason", N_("Reason for Tracing")},
    {"appPoolId", N_("Application Pool")},
};

typedef struct {
    guint32 host;
    TlTracker *tracker;
} Machine;

typedef struct {
    TlSink *sink;
    GHashTable *types;    /* from a text that tells a type apart, to its index plus 1 */
    GHashTable *machines; /* from a name to a Machine */
    GByteArray *payload;
    const TlTask *task;
    guint n_files;
    guint n_done;
} Import;

/* An Event element. */
typedef struct {
    const xmlNode *node;
    const xmlNode *system;
    gint64 utc;
    TlGuid class;
    guint32 opcode;
    const xmlNode *data[MAX_DATA];
    guint n_data;
} Element;

static gboolean sniff(const guint8 *head, gsize size)
{
    g_autofree char *text = tl_text_file_dup_head(head, size);
    return text[0] == '<' && g_regex_match_simple("^(?>\\s*<\\?.*?\\?>|\\s*<!--.*?-->)*\\s*<failedRequest\\s", text,
                                                  G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

static guint64 parse_number(const char *text, guint64 fallback)
{
    guint64 number;
    return tl_xml_parse_number(text, &number) ? number : fallback;
}

/* The class comes last, so an element that has it is whole. */
static gboolean read_element(const xmlNode *node, Element *element)
{
    element->node = node;
    element->system = tl_xml_find_child(node, "System");
    element->utc = tl_time_utc_from_iso(tl_xml_get(tl_xml_find_child(element->system, "TimeCreated"), "SystemTime"));
    element->opcode = (guint8)parse_number(tl_xml_get_text(tl_xml_find_child(element->system, "Opcode"), ""), 0);
    element->n_data = 0;
    const xmlNode *data = tl_xml_find_child(tl_xml_find_child(node, "EventData"), "Data");
    for (; data != NULL && element->n_data < MAX_DATA; data = data->next)
        if (tl_xml_is(data, "Data"))
            element->data[element->n_data++] = data;
    const char *class =
        tl_xml_get_text(tl_xml_find_child(tl_xml_find_child(node, "ExtendedTracingInfo"), "EventGuid"), "");
    return element->utc >= 0 && data == NULL && tl_guid_parse(class, &element->class);
}

/* FALSE if the text is no value of this field. IIS writes other kinds of values in forms of its own. */
static gboolean put_field(GByteArray *payload, const TlField *field, const char *text)
{
    gboolean is_number = field->type <= TL_FIELD_BOOL32 && field->type != TL_FIELD_PORT;
    return field->count.kind == TL_EXTENT_NONE && field->length.kind == TL_EXTENT_NONE &&
           (is_number || field->type == TL_FIELD_GUID || field->type == TL_FIELD_ASTR ||
            field->type == TL_FIELD_WSTR) &&
           tl_xml_put_value(payload, field, text);
}

/* ASP.NET's values are only numbered, so values go by their order. */
static gboolean put_fields(GByteArray *payload, const TlLayout *layout, const Element *element)
{
    gboolean fits = layout != NULL && layout->n_fields == element->n_data;
    for (guint i = 0; fits && i < element->n_data; i++)
        fits = put_field(payload, &layout->fields[i], tl_xml_get_text(element->data[i], ""));
    return fits;
}

/* For an event that no built-in layout fits: writes its values as text, and returns a layout for those. */
static char *put_as_text(GByteArray *payload, const TlLayout *known, const Element *element)
{
    const char *provider = tl_schemas_find_provider(tl_schemas_get_builtin(), &element->class);
    const char *name =
        tl_xml_get_text(tl_xml_find_child(tl_xml_find_child(element->node, "RenderingInfo"), "Opcode"), "");
    GString *layout = g_string_new(NULL);
    g_string_printf(layout, "provider %s\nevent %u v0 ", provider != NULL ? provider : IIS_PROVIDER, element->opcode);
    tl_layout_append_word(layout, known != NULL ? known->name : name[0] != '\0' ? name : "Event");
    for (guint i = 0; i < element->n_data; i++) {
        const char *field = tl_xml_get(element->data[i], "Name"), *text = tl_xml_get_text(element->data[i], "");
        field = field == NULL ? "Data" : g_str_equal(field, "Context ID") ? "ContextId" : field;
        gboolean is_guid = g_str_equal(field, "ContextId") && tl_xml_put_guid(payload, text);
        if (!is_guid)
            tl_bytes_put_astr(payload, text);
        tl_layout_append_word(g_string_append_c(layout, ' '), field);
        g_string_append(layout, is_guid ? ":guid" : ":astr");
    }
    return g_string_free(g_string_append_c(layout, '\n'), FALSE);
}

/* FALSE if there are too many types, or the payload is too large. */
static gboolean add_event(Import *import, const TlEventType *type, TlEvent event)
{
    g_autofree char *guid = tl_guid_dup_text(&type->guid);
    g_autofree char *key = g_strdup_printf("%s %d %u %d %" G_GUINT64_FORMAT " %s", guid, type->opcode, type->version,
                                           type->level, type->keywords, type->layout != NULL ? type->layout : "");
    guint32 number = tl_importer_intern_type(import->sink->catalog, import->types, MAX_FREB_TYPES, key, type);
    if (number == 0 || import->payload->len > TL_MAX_PAYLOAD)
        return FALSE;
    event.type = number - 1;
    event.payload = import->payload->data;
    event.size = import->payload->len;
    tl_sink_add_event(import->sink, &event);
    return TRUE;
}

static gboolean add_element(Import *import, const Element *element, TlEvent event)
{
    TlEventType type = {
        .kind = TL_KEY_OPCODE,
        .guid = element->class,
        .id = -1,
        .opcode = (gint32)element->opcode,
        .version = (guint8)parse_number(tl_xml_get_text(tl_xml_find_child(element->system, "Version"), ""), 0),
        .level = (guint8)parse_number(tl_xml_get_text(tl_xml_find_child(element->system, "Level"), ""), 0),
        .keywords = parse_number(tl_xml_get_text(tl_xml_find_child(element->system, "Keywords"), ""), 0),
        .pointer_size = sizeof(guint64),
    };
    const TlLayout *layout =
        tl_schemas_find(tl_schemas_get_builtin(), TL_KEY_OPCODE, &element->class, NULL, element->opcode, type.version);
    g_autofree char *own_layout = NULL;
    if (!put_fields(g_byte_array_set_size(import->payload, 0), layout, element)) {
        own_layout = put_as_text(g_byte_array_set_size(import->payload, 0), layout, element);
        type = (TlEventType){.kind = TL_KEY_ID,
                             .id = type.opcode,
                             .opcode = -1,
                             .level = type.level,
                             .keywords = type.keywords,
                             .layout = own_layout};
    }
    TlGuid activity;
    const char *id = tl_xml_get(tl_xml_find_child(element->system, "Correlation"), "ActivityID");
    event.activity = id != NULL && tl_guid_parse(id, &activity) ? &activity : NULL;
    return add_event(import, &type, event);
}

/* A Start has three `values`, and a Stop two. */
static void add_header_event(Import *import, const xmlNode *root, gint32 opcode, const char *const *values,
                             TlEvent event)
{
    if (!tl_xml_put_guid(g_byte_array_set_size(import->payload, 0), tl_xml_get(root, "activityId")))
        return;
    for (guint i = 0; i < (opcode == OPCODE_START ? 3 : 2); i++)
        tl_bytes_put_astr(import->payload, values[i]);
    const char *layout = opcode == OPCODE_START ? START_LAYOUT : STOP_LAYOUT;
    add_event(import, &(TlEventType){.kind = TL_KEY_ID, .id = opcode, .opcode = -1, .level = -1, .layout = layout},
              event);
}

static void add_start(Import *import, const xmlNode *root, TlEvent first)
{
    const char *values[] = {tl_xml_get(root, "url"), tl_xml_get(root, "verb"), tl_xml_get(root, "siteId")};
    add_header_event(import, root, OPCODE_START, values, first);
}

/* A file that was written because the request took too long says nothing of its end. */
static void add_stop(Import *import, const xmlNode *root, TlSource *source, TlEvent last)
{
    const char *status = tl_xml_get(root, "statusCode");
    guint64 duration_ms = parse_number(tl_xml_get(root, "timeTaken"), G_MAXUINT64);
    if (g_strcmp0(tl_xml_get(root, "failureReason"), "TIME_TAKEN") == 0 || status == NULL || duration_ms > G_MAXUINT32)
        return;
    g_auto(GStrv) codes = g_strsplit(status, ".", 2);
    last.time = source->end = MAX(source->end, source->start + (gint64)duration_ms * TL_NS_PER_MS);
    add_header_event(import, root, OPCODE_END, (const char *const *)codes, last);
}

static void free_machine(gpointer machine)
{
    tl_tracker_free(((Machine *)machine)->tracker);
    g_free(machine);
}

/* The files of one machine share their processes. */
static const Machine *add_source(Import *import, const char *file_name, const xmlNode *root, const Element *first)
{
    TlCatalog *catalog = import->sink->catalog;
    guint32 index = tl_catalog_add_source(catalog, file_name, "freb", first->utc);
    const char *name = tl_xml_get_text(tl_xml_find_child(first->system, "Computer"), "");
    Machine *machine = g_hash_table_lookup(import->machines, name);
    if (machine == NULL) {
        machine = g_memdup2(&(Machine){index, tl_tracker_new(catalog, index)}, sizeof *machine);
        g_hash_table_insert(import->machines, g_strdup(name), machine);
    }
    TlSource *source = tl_catalog_get_source(catalog, index);
    source->machine = name[0] != '\0' ? tl_catalog_intern(catalog, name) : NULL;
    source->host = machine->host;
    source->system = TL_SYSTEM_WINDOWS;
    source->flags = TL_SOURCE_ONE_REQUEST;
    source->end = source->start;
    for (guint i = 0; i < G_N_ELEMENTS(shown_attributes); i++)
        if (tl_xml_get(root, shown_attributes[i][0]) != NULL)
            tl_catalog_set_property(catalog, index, shown_attributes[i][1], "%s",
                                    tl_xml_get(root, shown_attributes[i][0]));
    return machine;
}

static gboolean is_general(const Element *element, guint32 opcode)
{
    return element->opcode == opcode && tl_guid_equal(&element->class, &general_class);
}

static gint64 get_id(const Element *element, const char *attribute)
{
    guint64 id = parse_number(tl_xml_get(tl_xml_find_child(element->system, "Execution"), attribute), G_MAXUINT64);
    return id <= G_MAXUINT32 ? (gint64)id : -1;
}

/* FALSE if there is no event that can be read. */
static gboolean add_events(Import *import, const char *name, const xmlNode *root, gboolean is_whole,
                           gboolean is_well_formed)
{
    TlCatalog *catalog = import->sink->catalog;
    const Machine *machine = NULL;
    TlSource *source = NULL;
    TlEvent event = {.cpu = TL_NO_CPU, .source = (guint16)catalog->sources->len};
    guint64 n_damaged = 0;
    gboolean has_end = FALSE;
    for (const xmlNode *node = root->children; node != NULL; node = node->next) {
        Element element;
        if (!tl_xml_is(node, "Event"))
            continue;
        if (!read_element(node, &element)) {
            n_damaged += is_whole || node->next != NULL;
            continue;
        }
        gboolean is_first = source == NULL;
        machine = is_first ? add_source(import, name, root, &element) : machine;
        source = tl_catalog_get_source(catalog, event.source);
        /* The events are in order, even if the clock was set back between them. */
        event.time = source->end =
            MAX(source->end, source->start + CLAMP(element.utc - source->start_utc, 0, TL_MAX_TIME));
        event.thread =
            tl_tracker_get_thread(machine->tracker, get_id(&element, "ProcessID"), get_id(&element, "ThreadID"));
        if (is_first && !is_general(&element, OPCODE_START))
            add_start(import, root, event);
        has_end |= is_general(&element, OPCODE_END);
        n_damaged += !add_element(import, &element, event);
    }
    if (source == NULL)
        return FALSE;
    if (!has_end && is_well_formed)
        add_stop(import, root, source, event);
    if (!is_whole)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, event.source, 0, N_("its XML does not end"));
    if (n_damaged > 0 || (is_whole && !is_well_formed))
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, event.source, n_damaged, N_("its XML is not valid"));
    return TRUE;
}

/* IIS copies control characters of headers and bodies into the file, although XML forbids them. */
static GString *read_text(const TlTraceFile *input, GError **error)
{
    g_autoptr(TlLineReader) reader = tl_line_reader_new(input->fd, input->size);
    g_autoptr(GString) text = g_string_new(NULL);
    gsize length;
    for (char *line; text->len < MAX_TEXT_SIZE && (line = tl_line_reader_next(reader, &length)) != NULL;) {
        for (gsize i = 0; i < length; i++)
            line[i] = (char)((guint8)line[i] < ' ' && line[i] != '\t' ? ' ' : line[i]);
        tl_text_append_8bit(text, (const guint8 *)line, length);
        g_string_append_c(text, '\n');
    }
    return tl_line_reader_check(reader, input->name, error) ? g_steal_pointer(&text) : NULL;
}

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    if (!tl_importer_check_source_limit(import->sink->catalog, error))
        return FALSE;
    g_autoptr(GString) text = read_text(input, error);
    if (text == NULL)
        return FALSE;
    /* The declaration is left out, since the encoding that it names is no longer that of the text. */
    const char *start = strstr(text->str, "<failedRequest");
    start = start != NULL ? start : "";
    xmlParserCtxt *parser = tl_xml_new_parser();
    xmlDoc *xml = xmlCtxtReadMemory(parser, start, (int)strlen(start), NULL, "UTF-8",
                                    XML_PARSE_RECOVER | XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_NOERROR |
                                        XML_PARSE_NOWARNING | XML_PARSE_COMPACT);
    const xmlNode *root = xml != NULL ? xmlDocGetRootElement(xml) : NULL;
    if (root == NULL ||
        !add_events(import, input->name, root, strstr(start, "</failedRequest>") != NULL, parser->wellFormed))
        tl_fail(refusal, TL_ERROR_DAMAGED, N_("%s is a failed-request trace with no event that can be read"),
                input->name);

    xmlFreeDoc(xml);
    xmlFreeParserCtxt(parser);
    return tl_task_step(import->task, ++import->n_done, import->n_files, error);
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) machines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_machine);
    g_autoptr(GByteArray) payload = g_byte_array_sized_new(1);
    Import import = {sink, types, machines, payload, task, n_inputs};
    return tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error);
}

const TlImporter tl_importer_freb = {"freb", sniff, import_files};
