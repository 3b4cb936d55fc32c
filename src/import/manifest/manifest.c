#include "import/manifest/manifest.h"

#include "import/manifest/templates.h"
#include "import/opcodes.h"
#include "model/layout.h"

/* Many events can share one long string, so the text can outgrow the file. */
#define MAX_TEXT_SIZE (64 << 20)

typedef struct {
    TlManifest *manifest;
    GString *out;
    const char *name;
    GHashTable *templates; /* see templates.h */
    GHashTable *tasks;     /* name -> element */
    GHashTable *opcodes;   /* "TASK\nNAME" -> element; TASK is empty for one that any task may use */
} Provider;

typedef struct {
    const xmlNode *node;
    const xmlNode *task; /* NULL if it has none, or an undeclared one */
    guint64 id;
    guint64 version;
    gint32 opcode;         /* -1 if it is undeclared */
    gint32 classic_opcode; /* in a classic record */
    const char *opcode_name;
} Event;

/* Tools that rebuild a manifest from a binary invent names: task0, opcode_7, or the task's name and a number. */
static gboolean is_placeholder(const char *name, const char *stem)
{
    if (stem == NULL || g_ascii_strncasecmp(name, stem, strlen(stem)) != 0)
        return FALSE;
    const char *number = name + strlen(stem);
    number += *number == '_';
    return *number != '\0' && number[strspn(number, "0123456789")] == '\0';
}

/* PerfView shows the message of a task or opcode (GC for GarbageCollection), but not one that is a description. */
static const char *choose_name(const Provider *provider, const xmlNode *node, const char *stem, const char *task)
{
    const char *name = tl_xml_get(node, "name"), *message = tl_manifest_get_message(provider->manifest, node);
    if (message != NULL && (strchr(message, ' ') == NULL || is_placeholder(name, stem) || is_placeholder(name, task)))
        return message;
    return name;
}

static const xmlNode *find_opcode(const Provider *provider, const char *task, const char *name)
{
    g_autofree char *key = g_strconcat(task != NULL ? task : "", "\n", name, NULL);
    const xmlNode *node = g_hash_table_lookup(provider->opcodes, key);
    return node != NULL || task == NULL ? node : find_opcode(provider, NULL, name);
}

/* Manifests made from MOF classes give the opcode as a number, and its name only inside the event's symbol. */
static const char *name_numbered_opcode(const Event *event)
{
    const char *symbol = tl_xml_get(event->node, "symbol"), *task = tl_xml_get(event->node, "task");
    if (symbol == NULL || task == NULL || !g_str_has_prefix(symbol, task))
        return tl_opcode_get_name((guint64)event->opcode);
    const char *rest = symbol + strlen(task);
    rest += *rest == '_';
    if (*rest == '\0' || (event->opcode == TL_OPCODE_START && g_str_equal(rest, "Begin")) ||
        (event->opcode == TL_OPCODE_STOP && g_str_equal(rest, "End")))
        return tl_opcode_get_name((guint64)event->opcode);
    return rest;
}

static void resolve_opcode(const Provider *provider, Event *event)
{
    const char *name = tl_xml_get(event->node, "opcode"), *task = tl_xml_get(event->node, "task");
    if (name == NULL)
        return;
    const xmlNode *node = find_opcode(provider, task, name);
    guint64 number;
    if (node != NULL && tl_xml_parse_number(tl_xml_get(node, "value"), &number)) {
        event->opcode = (guint8)number;
        event->opcode_name = number != 0 ? choose_name(provider, node, "opcode", task) : NULL;
    } else if (tl_xml_parse_number(name, &number)) {
        event->opcode = (guint8)number;
        event->opcode_name = name_numbered_opcode(event);
    } else {
        event->opcode = tl_opcode_from_symbol(tl_xml_skip_prefix(name));
        event->opcode_name = event->opcode >= 0 ? tl_opcode_get_name((guint64)event->opcode) : tl_xml_skip_prefix(name);
    }
    event->classic_opcode = tl_xml_parse_number(tl_xml_get(node, "mofValue"), &number) ? (guint8)number : event->opcode;
}

static char *dup_event_name(const Provider *provider, const Event *event)
{
    const char *task = event->task != NULL ? choose_name(provider, event->task, "task", NULL) : NULL;
    if (event->task == NULL)
        task = tl_xml_get(event->node, "task");
    if (task != NULL && !is_placeholder(task, "task") && !g_str_equal(task, "win:None"))
        return g_strjoin("/", task, event->opcode_name, NULL);

    const char *own = tl_xml_get(event->node, "name");
    if (own == NULL)
        own = tl_xml_get(event->node, "symbol");
    if (own != NULL && !g_str_has_prefix(own, "task_"))
        return g_strdup(own);
    g_autofree char *numbered = g_strdup_printf("EventID(%u)", (guint)event->id);
    return g_strjoin("/", numbered, event->opcode_name, NULL);
}

static gboolean read_event(const Provider *provider, const xmlNode *node, Event *event)
{
    *event = (Event){node};
    if (!tl_xml_parse_number(tl_xml_get(node, "value"), &event->id) || event->id > G_MAXINT32)
        return tl_manifest_report(provider->manifest, node, _("the event's value is not an event id"));
    const char *version = tl_xml_get(node, "version"), *task = tl_xml_get(node, "task");
    if (version != NULL && (!tl_xml_parse_number(version, &event->version) || event->version > G_MAXUINT16))
        return tl_manifest_report(provider->manifest, node, _("the event's version is not a version number"));
    const char *template = tl_xml_get(node, "template");
    if (template != NULL && !g_hash_table_contains(provider->templates, template))
        tl_manifest_report(provider->manifest, node, _("there is no template %s"), template);
    event->task = task != NULL ? g_hash_table_lookup(provider->tasks, task) : NULL;
    resolve_opcode(provider, event);
    return TRUE;
}

static void append_event(const Provider *provider, const Event *event, guint number)
{
    GString *out = provider->out;
    if (out->len > MAX_TEXT_SIZE)
        return;
    g_autofree char *name = dup_event_name(provider, event);
    g_string_append_printf(out, "event %u v%u ", number, (guint)event->version);
    tl_layout_append_word(out, name);
    if (event->opcode >= 0)
        g_string_append_printf(out, " opcode=%d", event->opcode);
    const char *message = tl_manifest_get_message(provider->manifest, event->node);
    if (message != NULL) {
        g_string_append(out, " message=");
        tl_layout_append_word(out, message);
    }
    const char *template = tl_xml_get(event->node, "template");
    if (template != NULL && g_hash_table_lookup(provider->templates, template) != NULL) {
        g_string_append(out, " &");
        tl_layout_append_word(out, template);
    }
    g_string_append_c(out, '\n');
}

static void append_heading(const Provider *provider, const char *keyword, const TlGuid *guid)
{
    if (provider->out->len > MAX_TEXT_SIZE)
        return;
    g_string_append_printf(provider->out, "%s ", keyword);
    tl_layout_append_word(provider->out, provider->name);
    g_string_append_c(provider->out, ' ');
    tl_guid_append(provider->out, guid);
    g_string_append_c(provider->out, '\n');
}

/* A task with an eventGUID is also logged as classic records, which have that GUID and an opcode but no id. */
static void append_classic_events(const Provider *provider, const GArray *events)
{
    const xmlNode *current = NULL;
    for (guint i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        const char *text = tl_xml_get(event->task, "eventGUID");
        TlGuid guid;
        if (text == NULL || event->classic_opcode < 0 || !tl_guid_parse(text, &guid) || tl_guid_is_none(&guid))
            continue;
        if (event->task != current)
            append_heading(provider, "class", &guid);
        current = event->task;
        append_event(provider, event, (guint)event->classic_opcode);
    }
}

static void index_names(Provider *provider, const xmlNode *root)
{
    g_autoptr(GPtrArray) tasks = tl_xml_find_all(root, "task");
    for (guint i = 0; i < tasks->len; i++)
        if (tl_xml_get(tasks->pdata[i], "name") != NULL)
            g_hash_table_insert(provider->tasks, (char *)tl_xml_get(tasks->pdata[i], "name"), tasks->pdata[i]);

    g_autoptr(GPtrArray) opcodes = tl_xml_find_all(root, "opcode");
    for (guint i = 0; i < opcodes->len; i++) {
        xmlNode *node = opcodes->pdata[i];
        const xmlNode *owner = node;
        while (owner != root && !tl_xml_is(owner, "task"))
            owner = owner->parent;
        const char *task = owner != root ? tl_xml_get(owner, "name") : NULL, *name = tl_xml_get(node, "name");
        if (name != NULL)
            g_hash_table_insert(provider->opcodes, g_strdup_printf("%.256s\n%s", task != NULL ? task : "", name), node);
    }
}

static void append_provider(GString *out, TlManifest *manifest, const xmlNode *root)
{
    g_autoptr(GPtrArray) nodes = tl_xml_find_all(root, "event");
    const char *name = tl_xml_get(root, "name"), *guid_text = tl_xml_get(root, "guid");
    if (nodes->len == 0)
        return;
    TlGuid guid = tl_guid_from_name(name != NULL ? name : "");
    if (guid_text != NULL ? !tl_guid_parse(guid_text, &guid) : name == NULL) {
        tl_manifest_report(manifest, root, _("the provider has no valid GUID"));
        return;
    }
    g_autoptr(GHashTable) templates = tl_manifest_append_templates(out, manifest, root);
    g_autoptr(GHashTable) tasks = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) opcodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Provider provider = {manifest, out, name != NULL ? name : guid_text, templates, tasks, opcodes};
    index_names(&provider, root);

    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
    append_heading(&provider, "provider", &guid);
    for (guint i = 0; i < nodes->len; i++) {
        Event event;
        if (!read_event(&provider, nodes->pdata[i], &event))
            continue;
        append_event(&provider, &event, (guint)event.id);
        g_array_append_val(events, event);
    }
    append_classic_events(&provider, events);
}

char *tl_manifest_translate(const guint8 *xml, gsize size, GPtrArray *faults, GError **error)
{
    g_autoptr(TlManifest) manifest = tl_manifest_parse(xml, size, faults, error);
    if (manifest == NULL)
        return NULL;
    g_autoptr(GPtrArray) providers = tl_xml_find_all((xmlNode *)manifest->xml, "provider");
    if (providers->len == 0) {
        tl_fail(error, TL_ERROR_FORMAT, N_("line %ld: %s"), 1 + manifest->skipped_lines,
                _("this XML describes no event provider"));
        return NULL;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < providers->len; i++)
        append_provider(out, manifest, providers->pdata[i]);
    if (out->len > MAX_TEXT_SIZE) {
        tl_fail(error, TL_ERROR_LIMIT, N_("its layouts take more than %d MB"), MAX_TEXT_SIZE >> 20);
        return NULL;
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}
