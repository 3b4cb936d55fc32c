#include "model/catalog.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "base/text.h"

#define MAX_FAULTS_OF_A_KIND 1000

static TlProcess dropped_process = {.pid = -1, .parent_pid = -1, .start = TL_NO_TIME};
static TlThread dropped_thread = {.tid = -1, .start = TL_NO_TIME};

gboolean tl_catalog_is_dropped(gconstpointer entry)
{
    return entry == &dropped_process || entry == &dropped_thread;
}

static void free_entry(gpointer entry)
{
    if (!tl_catalog_is_dropped(entry))
        g_free(entry);
}

static guint32 append(GPtrArray *table, gconstpointer entry, gsize size)
{
    g_ptr_array_add(table, g_memdup2(entry, size));
    return table->len - 1;
}

TlCatalog *tl_catalog_new(void)
{
    TlCatalog *catalog = g_new0(TlCatalog, 1);
    GPtrArray **tables[] = {&catalog->sources, &catalog->properties, &catalog->types,   &catalog->processes,
                            &catalog->threads, &catalog->faults,     &catalog->layouts, &catalog->gaps};
    for (guint i = 0; i < G_N_ELEMENTS(tables); i++)
        *tables[i] = g_ptr_array_new_with_free_func(free_entry);
    catalog->strings = g_string_chunk_new(16384);
    catalog->labels = g_string_chunk_new(16384);
    tl_catalog_add_process(catalog, 0, -1);
    tl_catalog_add_thread(catalog, 0, -1);
    return catalog;
}

void tl_catalog_free(TlCatalog *catalog)
{
    GPtrArray *tables[] = {catalog->sources, catalog->properties, catalog->types,   catalog->processes,
                           catalog->threads, catalog->faults,     catalog->layouts, catalog->gaps};
    for (guint i = 0; i < G_N_ELEMENTS(tables); i++)
        g_ptr_array_unref(tables[i]);
    g_string_chunk_free(catalog->strings);
    g_string_chunk_free(catalog->labels);
    g_free(catalog);
}

static const char *intern(GStringChunk *chunk, const char *text)
{
    if (text == NULL)
        return NULL;
    g_autofree char *valid =
        g_utf8_validate(text, -1, NULL) ? NULL : tl_text_dup_8bit((const guint8 *)text, strlen(text));
    return g_string_chunk_insert_const(chunk, valid != NULL ? valid : text);
}

const char *tl_catalog_intern(TlCatalog *catalog, const char *text)
{
    return intern(catalog->strings, text);
}

const char *tl_catalog_intern_label(TlCatalog *catalog, const char *text)
{
    return intern(catalog->labels, text);
}

void tl_catalog_compact_labels(TlCatalog *catalog)
{
    GStringChunk *labels = g_string_chunk_new(16384);
    dropped_process.name = dropped_process.command_line = dropped_thread.name = NULL;
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        TlProcess *process = tl_catalog_get_process(catalog, i);
        process->name = intern(labels, process->name);
        process->command_line = intern(labels, process->command_line);
    }
    for (guint32 i = 1; i < catalog->threads->len; i++)
        tl_catalog_get_thread(catalog, i)->name = intern(labels, tl_catalog_get_thread(catalog, i)->name);
    g_string_chunk_free(catalog->labels);
    catalog->labels = labels;
}

void tl_catalog_drop_process(TlCatalog *catalog, guint32 index)
{
    free_entry(catalog->processes->pdata[index]);
    catalog->processes->pdata[index] = &dropped_process;
}

void tl_catalog_drop_thread(TlCatalog *catalog, guint32 index)
{
    free_entry(catalog->threads->pdata[index]);
    catalog->threads->pdata[index] = &dropped_thread;
}

guint8 *tl_catalog_find_living(const TlCatalog *catalog, gint64 time)
{
    guint8 *lives = g_new(guint8, catalog->processes->len);
    for (guint32 i = 0; i < catalog->processes->len; i++) {
        gint64 end = tl_catalog_get_process(catalog, i)->end;
        lives[i] = end == TL_NO_TIME || end >= time;
    }
    /* Threads may outlive the main one, whose end was taken for the process's. */
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        lives[thread->process] |= thread->tid > 0 && (thread->end == TL_NO_TIME || thread->end >= time);
    }
    return lives;
}

guint32 tl_catalog_add_source(TlCatalog *catalog, const char *name, const char *format, gint64 start_utc)
{
    TlSource source = {
        .name = tl_catalog_intern(catalog, name),
        .format = tl_catalog_intern(catalog, format),
        .host = catalog->sources->len,
        .end = TL_NO_TIME,
        .start_utc = start_utc > -2 * TL_MAX_TIME && start_utc < 2 * TL_MAX_TIME ? start_utc : TL_NO_TIME,
        .utc_offset = TL_NO_OFFSET,
        .kept_start = TL_NO_TIME,
        .kept_end = TL_NO_TIME,
    };
    g_autofree char *origin = g_uuid_string_random();
    tl_guid_parse(origin, &source.origin);
    for (guint i = 0; source.start_utc != TL_NO_TIME && i < catalog->sources->len; i++) {
        const TlSource *dated = tl_catalog_get_source(catalog, i);
        if (dated->start_utc != TL_NO_TIME) {
            source.start = dated->start + CLAMP(source.start_utc - dated->start_utc, -TL_MAX_TIME, TL_MAX_TIME);
            break;
        }
    }
    return append(catalog->sources, &source, sizeof source);
}

static TlSourceProperty *find_property(const TlCatalog *catalog, guint32 source, const char *key)
{
    for (guint i = catalog->properties->len; i-- > 0;) {
        TlSourceProperty *property = g_ptr_array_index(catalog->properties, i);
        if (property->source == source && g_str_equal(property->key, key))
            return property;
    }
    return NULL;
}

void tl_catalog_set_property(TlCatalog *catalog, guint32 source, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *value = g_strdup_vprintf(format, args);
    va_end(args);
    TlSourceProperty property = {source, tl_catalog_intern(catalog, key), tl_catalog_intern(catalog, value)};
    TlSourceProperty *earlier = find_property(catalog, source, property.key);
    if (earlier != NULL)
        *earlier = property;
    else
        append(catalog->properties, &property, sizeof property);
}

const char *tl_catalog_get_property(const TlCatalog *catalog, guint32 source, const char *key)
{
    const TlSourceProperty *property = find_property(catalog, source, key);
    return property != NULL ? property->value : NULL;
}

guint32 tl_catalog_add_type(TlCatalog *catalog, const TlEventType *type)
{
    TlEventType copy = *type;
    copy.provider = tl_catalog_intern(catalog, type->provider);
    copy.name = tl_catalog_intern(catalog, type->name);
    copy.layout = tl_catalog_intern(catalog, type->layout);
    copy.n_with_stack = copy.payload_bytes = 0;
    return append(catalog->types, &copy, sizeof copy);
}

guint32 tl_catalog_add_process(TlCatalog *catalog, guint32 source, gint64 pid)
{
    TlProcess process = {.pid = pid, .parent_pid = -1, .source = source, .start = TL_NO_TIME, .end = TL_NO_TIME};
    return catalog->processes->len < TL_MAX_THREADS ? append(catalog->processes, &process, sizeof process) : 0;
}

guint32 tl_catalog_add_thread(TlCatalog *catalog, guint32 process, gint64 tid)
{
    TlThread thread = {.tid = tid, .process = process, .start = TL_NO_TIME, .end = TL_NO_TIME};
    return catalog->threads->len < TL_MAX_THREADS ? append(catalog->threads, &thread, sizeof thread) : 0;
}

TlGap *tl_catalog_add_gap(TlCatalog *catalog, const TlGap *gap)
{
    guint32 index = append(catalog->gaps, gap, sizeof *gap);
    return g_ptr_array_index(catalog->gaps, index);
}

static gboolean fold_into_last(TlCatalog *catalog, const TlFault *fault)
{
    for (guint i = catalog->faults->len; i-- > 0;) {
        TlFault *last = g_ptr_array_index(catalog->faults, i);
        if (last->kind != fault->kind || last->source != fault->source)
            continue;
        if (!g_uint64_checked_add(&last->count, last->count, fault->count))
            last->count = G_MAXUINT64;
        last->start = MIN(last->start, fault->start);
        last->end = MAX(last->end, fault->end);
        return TRUE;
    }
    return FALSE;
}

void tl_catalog_add_fault(TlCatalog *catalog, const TlFault *fault)
{
    if (catalog->n_faults[fault->kind] >= MAX_FAULTS_OF_A_KIND && fold_into_last(catalog, fault))
        return;
    TlFault copy = *fault;
    copy.detail = tl_catalog_intern(catalog, fault->detail);
    copy.phrase = tl_catalog_intern(catalog, fault->phrase);
    append(catalog->faults, &copy, sizeof copy);
    catalog->n_faults[fault->kind]++;
}

void tl_catalog_add_fault_valist(TlCatalog *catalog, TlFault fault, const char *detail, va_list args)
{
    g_autofree char *phrase = detail != NULL ? tl_phrase_new_valist(detail, args) : NULL;
    g_autofree char *english = detail != NULL ? tl_phrase_dup_english(phrase) : NULL;
    if (detail != NULL) {
        /* Made valid here, since interning would take the marks of a phrase with a bad byte for 8-bit text. */
        g_autofree char *given = phrase;
        fault.phrase = phrase = g_utf8_make_valid(given, -1);
        fault.detail = english;
    }
    tl_catalog_add_fault(catalog, &fault);
}

void tl_catalog_add_fault_printf(TlCatalog *catalog, TlFault fault, const char *detail, ...)
{
    va_list args;
    va_start(args, detail);
    tl_catalog_add_fault_valist(catalog, fault, detail, args);
    va_end(args);
}

void tl_catalog_note_fault(TlCatalog *catalog, TlFaultKind kind, guint32 source, guint64 count, const char *detail, ...)
{
    va_list args;
    va_start(args, detail);
    tl_catalog_add_fault_valist(catalog, (TlFault){kind, source, count, TL_NO_TIME, TL_NO_TIME}, detail, args);
    va_end(args);
}

char *tl_fault_dup_translated_detail(const TlFault *fault)
{
    if (fault->detail == NULL || fault->detail[0] == '\0')
        return g_strdup("");
    return fault->phrase != NULL ? tl_phrase_translate(fault->phrase) : g_strdup(_(fault->detail));
}

void tl_catalog_clear_faults(TlCatalog *catalog)
{
    g_ptr_array_set_size(catalog->faults, 0);
    memset(catalog->n_faults, 0, sizeof catalog->n_faults);
}

void tl_catalog_add_layouts(TlCatalog *catalog, TlLayoutOrigin origin, const char *text)
{
    TlLayoutText entry = {origin, tl_catalog_intern(catalog, text)};
    for (guint i = 0; i < catalog->layouts->len; i++) {
        const TlLayoutText *earlier = g_ptr_array_index(catalog->layouts, i);
        if (earlier->text == entry.text && earlier->origin == origin)
            return;
    }
    append(catalog->layouts, &entry, sizeof entry);
}

void tl_process_append_name(GString *out, const TlProcess *process)
{
    if (process->name != NULL || process->pid < 0) {
        g_string_append(out, process->name != NULL ? process->name : "?");
    } else {
        tl_text_append_int(g_string_append(out, "Process("), process->pid);
        g_string_append_c(out, ')');
    }
}

void tl_process_append_label(GString *out, const TlProcess *process)
{
    if (process->pid < 0)
        return;
    tl_process_append_name(out, process);
    tl_text_append_int(g_string_append(out, " ("), process->pid);
    g_string_append_c(out, ')');
}
