#include "import/merge.h"

#include "base/stage.h"
#include "import/cache.h"
#include "import/iis/machines.h"
#include "model/schemas.h"
#include "store/convert/migrate.h"
#include "store/copy.h"
#include "store/derived.h"
#include "store/overlap/overlap.h"

#define COPY_CHUNK (1 << 20)

typedef struct {
    const TlParts *parts;
    TlSink *sink;
    const TlTask *task;
    guint64 done; /* bytes, for progress */
    guint64 total;
    guint32 *sources;    /* the source of each part, or a neighbouring one if the part yielded none */
    GPtrArray *failures; /* GError */
    guint n_known;       /* how many of the parts the sink had before */
} Merge;

static gboolean copy_bytes(const TlTraceFile *input, int to, const TlTask *task, GError **error)
{
    g_autofree guint8 *buffer = g_malloc(COPY_CHUNK);
    for (guint64 at = 0; at < input->size; at += COPY_CHUNK) {
        gsize count = MIN(COPY_CHUNK, input->size - at);
        if (!tl_task_check(task, error))
            return FALSE;
        if (!tl_file_read_at(input->fd, buffer, count, at))
            return tl_fail_errno(error, _("Cannot read %s"), input->name);
        if (!tl_file_write_all(to, buffer, count))
            return tl_file_fail_scratch(to, error);
    }
    return TRUE;
}

static void replace_in_message(GError *error, const char *old, const char *new)
{
    GString *message = g_string_new(error->message);
    g_string_replace(message, old, new, 0);
    g_free(error->message);
    error->message = g_string_free(message, FALSE);
}

char *tl_merge_dup_index_name(const TlGivenFile *given, const TlNewFile *index)
{
    g_autofree char *folder = g_path_get_dirname(index->path);
    return g_strdup_printf(_("the index of %s in %s"), given->name, folder);
}

/* The result is kept in the cache if the archive is a file of the user's. */
static TlTrace *open_migrated(const TlPart *part, const char *path, TlSchemas *schemas, const TlTask *task,
                              GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, (gpointer)part->file);
    g_autofree char *identity = part->member == NULL ? tl_given_files_dup_identity(files) : NULL;
    g_autofree char *key = identity != NULL ? g_strconcat("migrated\n", identity, NULL) : NULL;
    g_autofree char *entry = tl_cache_dup_path(key);
    TlTrace *trace = tl_cache_open(entry, schemas);
    g_autoptr(TlNewFile) file = trace == NULL ? tl_cache_begin(entry, error) : NULL;
    if (file == NULL)
        return trace;
    g_debug("Migrating %s into %s", path, file->path);
    g_autofree char *shown = tl_merge_dup_index_name(part->file, file);
    if (!tl_archive_migrate(path, file->temporary, shown, task, error))
        return NULL;
    trace = tl_cache_end(file, tl_given_files_find_changed(files) == NULL ? files : NULL, schemas, error);
    if (trace == NULL && error != NULL) {
        replace_in_message(*error, file->temporary, path);
        replace_in_message(*error, file->path, path);
    }
    return trace;
}

TlTrace *tl_part_open_archive(const TlPart *part, TlSchemas *schemas, const TlTask *task, GError **error)
{
    gboolean outdated = tl_archive_needs_migration(part->input.fd);
    if (part->member == NULL && part->file->path != NULL)
        return outdated ? open_migrated(part, part->file->path, schemas, task, error)
                        : tl_trace_open(part->file->path, schemas, error);
    /* SQLite opens only files that have a name. */
    g_autoptr(TlNewFile) copy = tl_cache_begin(NULL, error);
    if (copy == NULL || !copy_bytes(&part->input, copy->fd, task, error))
        return NULL;
    TlTrace *trace = outdated ? open_migrated(part, copy->temporary, schemas, task, error)
                              : tl_cache_end(copy, NULL, schemas, error);
    if (trace == NULL && error != NULL)
        replace_in_message(*error, copy->temporary, part->input.name);
    return trace;
}

static const TlTask *begin_stage(Merge *merge, TlStage *stage, guint64 size)
{
    double from = (double)merge->done / (double)merge->total;
    merge->done += size;
    return tl_stage_begin(stage, merge->task, from, (double)merge->done / (double)merge->total);
}

static gboolean copy_archive(Merge *merge, guint index, GError **error)
{
    const TlPart *part = merge->parts->parts->pdata[index];
    TlStage stage;
    const TlTask *task = begin_stage(merge, &stage, part->input.size);
    g_autoptr(TlTrace) trace = tl_part_open_archive(part, NULL, task, error);
    merge->sources[index] = merge->sink->catalog->sources->len;
    return trace != NULL && tl_copy_trace(trace, merge->sink, task, error);
}

/* Finds the source that was made of the part, and records where it came from. */
static guint32 set_origin_of_source(TlCatalog *catalog, guint32 first, const TlPart *part)
{
    for (guint32 i = first; i < catalog->sources->len; i++) {
        if (g_strcmp0(tl_catalog_get_source(catalog, i)->name, part->input.name) != 0)
            continue;
        tl_catalog_get_source(catalog, i)->origin = tl_part_get_origin(part);
        if (part->member != NULL && part->member[0] != '\0') {
            g_autofree char *container = g_path_get_basename(part->file->name);
            tl_catalog_set_property(catalog, i, N_("Container"), "%s", container);
            tl_catalog_set_property(catalog, i, N_("Member"), "%s", part->member);
        }
        return i;
    }
    return first;
}

/* The TlTraceFiles of one format, among the parts from `first` on. */
static GArray *list_inputs(const GPtrArray *parts, guint first, const TlImporter *importer)
{
    GArray *inputs = g_array_new(FALSE, FALSE, sizeof(TlTraceFile));
    for (guint i = first; i < parts->len; i++) {
        const TlPart *part = parts->pdata[i];
        if (part->importer == importer)
            g_array_append_val(inputs, part->input);
    }
    return inputs;
}

/* Whether a layout that the trace carries is replaced by a different one, so that their order matters. */
static gboolean has_conflicting_layouts(const TlCatalog *catalog, TlLayoutOrigin origin)
{
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    for (guint i = 0; i < catalog->layouts->len; i++) {
        const TlLayoutText *layouts = catalog->layouts->pdata[i];
        if (layouts->origin == origin)
            tl_schemas_add_text(schemas, layouts->text, NULL);
    }
    g_autoptr(GString) text = g_string_new(NULL), last_text = g_string_new(NULL);
    for (guint i = 0; i < tl_schemas_get_n_layouts(schemas); i++) {
        const TlLayout *layout = tl_schemas_get_layout(schemas, i);
        const TlLayout *last =
            tl_schemas_find(schemas, layout->kind, &layout->guid, layout->provider, layout->number, layout->version);
        if (last == NULL || last == layout)
            continue;
        tl_layout_print(layout, g_string_truncate(text, 0));
        tl_layout_print(last, g_string_truncate(last_text, 0));
        if (!g_string_equal(text, last_text))
            return TRUE;
    }
    return FALSE;
}

static gboolean import_format(Merge *merge, const TlImporter *importer, GError **error)
{
    const GPtrArray *parts = merge->parts->parts;
    g_autoptr(GArray) inputs = list_inputs(parts, merge->n_known, importer);
    if (inputs->len == 0)
        return TRUE;
    guint64 size = 0;
    for (guint i = 0; i < inputs->len; i++)
        size += g_array_index(inputs, TlTraceFile, i).size;
    g_debug("Importing %u %s files of %" G_GUINT64_FORMAT " bytes", inputs->len, importer->format, size);
    TlStage stage;
    guint32 first = merge->sink->catalog->sources->len;
    gboolean ok = importer->import(&g_array_index(inputs, TlTraceFile, 0), inputs->len, merge->sink,
                                   begin_stage(merge, &stage, size), error);
    for (guint i = merge->n_known; i < parts->len; i++) {
        const TlPart *part = parts->pdata[i];
        if (part->importer == importer)
            merge->sources[i] = set_origin_of_source(merge->sink->catalog, first, part);
    }
    return ok;
}

static gboolean is_first_of_format(const GPtrArray *parts, guint index)
{
    const TlPart *part = parts->pdata[index];
    for (guint i = 0; i < index && part->importer != NULL; i++)
        if (((const TlPart *)parts->pdata[i])->importer == part->importer)
            return FALSE;
    return TRUE;
}

gboolean tl_merge_blames_file(const GError *error)
{
    return error->domain == TL_ERROR &&
           (error->code == TL_ERROR_FORMAT || error->code == TL_ERROR_DAMAGED || error->code == TL_ERROR_UNSUPPORTED);
}

static void add_faults(const Merge *merge)
{
    TlCatalog *catalog = merge->sink->catalog;
    for (guint i = 0; i < merge->failures->len; i++) {
        g_autofree char *reason = tl_error_dup_phrase(merge->failures->pdata[i]);
        tl_catalog_note_fault(catalog, TL_FAULT_WARNING, 0, 0, "%s", reason);
    }
    for (guint i = 0; i < merge->parts->faults->len; i++) {
        const TlPartFault *fault = merge->parts->faults->pdata[i];
        guint32 source = MIN(merge->sources[fault->part], catalog->sources->len - 1);
        tl_catalog_note_fault(catalog, fault->kind, source, 0, "%s", fault->detail);
    }
}

/* A part's further sources follow its first. */
static void name_machines(const Merge *merge)
{
    TlCatalog *catalog = merge->sink->catalog;
    g_autofree TlSourceFile *files = g_new0(TlSourceFile, catalog->sources->len + 1);
    for (guint i = 0; i < merge->parts->parts->len; i++) {
        const TlPart *part = merge->parts->parts->pdata[i];
        guint32 source = merge->sources[i];
        if (source < catalog->sources->len &&
            (part->importer == NULL || g_strcmp0(tl_catalog_get_source(catalog, source)->name, part->input.name) == 0))
            files[source] = (TlSourceFile){part->input.path, part->importer == &tl_importer_w3c};
    }
    for (guint32 i = 1; i < catalog->sources->len; i++)
        files[i] = files[i].path != NULL ? files[i] : files[i - 1];
    tl_machines_name(catalog, files);
}

/* The number of sources if none has the part's name. */
static guint32 find_source(const TlCatalog *catalog, const TlPart *part)
{
    guint32 source = 0;
    while (source < catalog->sources->len &&
           g_strcmp0(tl_catalog_get_source(catalog, source)->name, part->input.name) != 0)
        source++;
    return source;
}

void tl_merge_name_machines(const TlParts *parts, TlSink *sink)
{
    g_autofree guint32 *sources = g_new0(guint32, parts->parts->len);
    for (guint i = 0; i < parts->parts->len; i++)
        sources[i] = find_source(sink->catalog, parts->parts->pdata[i]);
    name_machines(&(Merge){parts, sink, .sources = sources});
}

/* Whether what is made of such a part depends on the parts of other formats. */
static gboolean depends_on_others(const TlPart *part)
{
    return part->importer == NULL || part->importer->is_imported_last || part->importer == &tl_importer_w3c;
}

gboolean tl_merge_can_add(const TlParts *parts, guint n_known, const TlCatalog *known)
{
    /* `known` would have some of the faults already. */
    if (parts->faults->len > 0)
        return FALSE;
    gboolean has_grown = FALSE; /* a format among the known parts has more of them now */
    for (guint i = 0; i < n_known; i++) {
        const TlPart *part = parts->parts->pdata[i];
        /* A part's name gets longer when another of the same name joins it. */
        if (depends_on_others(part) || find_source(known, part) == known->sources->len)
            return FALSE;
        if (!is_first_of_format(parts->parts, i))
            continue;
        /* The sources of one format lie together, so only the last one can get more. */
        if (has_grown)
            return FALSE;
        g_autoptr(GArray) all = list_inputs(parts->parts, 0, part->importer);
        g_autoptr(GArray) added = list_inputs(parts->parts, n_known, part->importer);
        has_grown = added->len > 0;
        if (has_grown &&
            (part->importer->can_import_apart == NULL ||
             !part->importer->can_import_apart(&g_array_index(all, TlTraceFile, 0), all->len, all->len - added->len)))
            return FALSE;
    }
    return TRUE;
}

static gboolean adds_to_known_format(const GPtrArray *parts, guint n_known)
{
    for (guint i = n_known; i < parts->len; i++)
        for (guint k = 0; k < n_known; k++)
            if (((const TlPart *)parts->pdata[i])->importer == ((const TlPart *)parts->pdata[k])->importer)
                return TRUE;
    return FALSE;
}

gboolean tl_merge_parts(const TlParts *parts, guint n_known, TlSink *sink, const TlTask *task, GError **error)
{
    g_autofree guint32 *sources = g_new0(guint32, parts->parts->len);
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    Merge merge = {parts, sink, task, 0, 1, sources, failures, n_known};
    for (guint i = 0; i < n_known; i++)
        sources[i] = find_source(sink->catalog, parts->parts->pdata[i]);
    for (guint i = n_known; i < parts->parts->len; i++)
        merge.total += ((const TlPart *)parts->parts->pdata[i])->input.size;

    gboolean any = n_known > 0;
    for (guint step = 0; step < 2 * parts->parts->len; step++) {
        guint i = step % parts->parts->len;
        const TlPart *part = parts->parts->pdata[i];
        gboolean is_last = part->importer != NULL && part->importer->is_imported_last, is_second_round = step != i;
        GError *failure = NULL;
        if (is_last != is_second_round || !is_first_of_format(parts->parts, i))
            continue;
        if (part->importer != NULL ? import_format(&merge, part->importer, &failure)
                                   : copy_archive(&merge, i, &failure)) {
            any = TRUE;
            continue;
        }
        if (!tl_merge_blames_file(failure)) {
            g_propagate_error(error, failure);
            return FALSE;
        }
        if (part->member != NULL && part->member[0] != '\0')
            g_prefix_error(&failure, "%s: ", part->file->name);
        g_ptr_array_add(failures, failure);
    }
    if (!any) {
        g_propagate_error(error, g_ptr_array_steal_index(failures, 0));
        return FALSE;
    }
    /* One import of all the parts would meet the layouts in the order of their times, and not of their files. */
    if (adds_to_known_format(parts->parts, n_known) && (has_conflicting_layouts(sink->catalog, TL_ORIGIN_PROVIDER) ||
                                                        has_conflicting_layouts(sink->catalog, TL_ORIGIN_MERGE)))
        return tl_fail(error, TL_ERROR_UNSUPPORTED, "The files describe an event in different ways");
    name_machines(&merge);
    add_faults(&merge);
    return TRUE;
}

/* Before its import, the start of a foreign part is not known, so any may hold a source without an origin. */
static gboolean may_be_in_foreign_part(const TlSource *source, const GArray *foreign_origins)
{
    for (guint i = 0; i < foreign_origins->len; i++)
        if (tl_guid_is_none(&source->origin) ||
            tl_guid_equal(&source->origin, &g_array_index(foreign_origins, TlGuid, i)))
            return TRUE;
    return FALSE;
}

gboolean tl_merge_needs_overlap(const TlParts *parts, const TlTask *task)
{
    g_autoptr(GArray) foreign_origins = g_array_new(FALSE, FALSE, sizeof(TlGuid));
    g_autoptr(GPtrArray) archives = g_ptr_array_new();
    for (guint i = 0; i < parts->parts->len; i++)
        if (((const TlPart *)parts->parts->pdata[i])->importer == NULL)
            g_ptr_array_add(archives, parts->parts->pdata[i]);
    for (guint i = 0; archives->len > 0 && i < parts->parts->len; i++) {
        const TlPart *part = parts->parts->pdata[i];
        if (part->importer != NULL)
            g_array_append_vals(foreign_origins, (TlGuid[]){tl_part_get_origin(part)}, 1);
    }
    g_autoptr(TlCatalog) seen = tl_catalog_new();
    for (guint i = 0; i < archives->len; i++) {
        /* One that does not open is reported by the merge. */
        g_autoptr(TlTrace) trace = tl_part_open_archive(archives->pdata[i], NULL, task, NULL);
        if (trace != NULL && tl_trace_has_derived(trace))
            return TRUE;
        const GPtrArray *sources = trace != NULL ? tl_trace_get_catalog(trace)->sources : NULL;
        for (guint k = 0, n_earlier = seen->sources->len; sources != NULL && k < sources->len; k++) {
            const TlSource *source = sources->pdata[k];
            if (may_be_in_foreign_part(source, foreign_origins))
                return TRUE;
            for (guint j = 0; j < n_earlier; j++)
                if (tl_overlap_is_possible(source, tl_catalog_get_source(seen, j)))
                    return TRUE;
            guint32 index = tl_catalog_add_source(seen, "", source->format, source->start_utc);
            tl_catalog_get_source(seen, index)->origin = source->origin;
        }
    }
    return FALSE;
}
