#include "import/open.h"

#include "base/bounds.h"
#include "base/stage.h"
#include "import/cache.h"
#include "import/container.h"
#include "import/merge.h"
#include "import/preview.h"
#include "import/shift/shift.h"
#include "store/copy.h"
#include "store/overlap/overlap.h"
#include "store/write/writer.h"

#include <fcntl.h>
#include <unistd.h>

/* Rough shares of the time of an open. */
#define UNPACKED_AT 0.3
#define IMPORTED_AT 0.9
#define EACH_OPENED_AT 0.5 /* of files that overlap */
#define COMPARED_AT 0.6

#define EARLIER_INDEX_COPIED_AT 0.5

#define MAX_ADDED_FILES 32 /* with more, the index of the files before them is not looked for */

#define MEMBERS_TO_GLANCE_AT 64
#define STEPS_TO_GLANCE_AT 32

static gboolean has_container(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++)
        if (tl_content_is_container(&((const TlGivenFile *)files->pdata[i])->content))
            return TRUE;
    return FALSE;
}

static gboolean is_lone_archive(const TlParts *parts)
{
    return parts->parts->len == 1 && ((TlPart *)parts->parts->pdata[0])->importer == NULL;
}

static void add_faults(const TlParts *parts, TlCatalog *catalog)
{
    for (guint i = 0; i < parts->faults->len; i++) {
        const TlPartFault *fault = parts->faults->pdata[i];
        tl_catalog_note_fault(catalog, fault->kind, 0, 0, "%s", fault->detail);
    }
}

/* The files of a request. */
typedef struct {
    const GPtrArray *files;
    const TlOpenRequest *request;
    const TlParts *parts;
    TlOverlap *overlap; /* if set, it is copied instead of the parts */
    TlTrace *earlier;   /* if set, the index of the first `n_earlier` parts, which is copied instead of them */
    guint n_earlier;
} Import;

/* NULL if no part needs one. */
static const TlImportStep *find_step(const Import *import)
{
    const TlImportStep *step = import->request->step;
    for (guint i = 0; step != NULL && i < import->parts->parts->len; i++) {
        const TlPart *part = import->parts->parts->pdata[i];
        if (part->importer == NULL || part->importer == step->importer)
            return step;
    }
    return NULL;
}

static gboolean fill_writer(const Import *import, TlWriter *writer, const TlTask *task, GError **error)
{
    TlSink *sink = tl_writer_get_sink(writer);
    if (import->overlap != NULL) {
        if (!tl_overlap_copy(import->overlap, writer, task, error))
            return FALSE;
        tl_overlap_add_notes(import->overlap, sink->catalog);
        tl_merge_name_machines(import->parts, sink);
        add_faults(import->parts, sink->catalog);
        return TRUE;
    }
    TlStage stage;
    if (import->earlier != NULL) {
        if (!tl_copy_index(import->earlier, writer, tl_stage_begin(&stage, task, 0, EARLIER_INDEX_COPIED_AT), error))
            return FALSE;
        task = tl_stage_begin(&stage, task, EARLIER_INDEX_COPIED_AT, 1);
    }
    const TlImportStep *step = find_step(import);
    TlSink *first = step != NULL ? step->begin(sink, import->request->paths) : sink;
    gboolean merged = tl_merge_parts(import->parts, import->n_earlier, first, task, error);
    if (step != NULL)
        step->end(first);
    return merged;
}

static TlTrace *write_index(const Import *import, const char *entry, const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_cache_begin(entry, error);
    if (file == NULL)
        return NULL;
    g_autofree char *shown = tl_merge_dup_index_name(import->files->pdata[0], file);
    g_autoptr(TlWriter) writer = tl_writer_new(file->temporary, shown, TL_WRITER_BATCH, error);
    if (writer == NULL)
        return NULL;
    TlStage stage;
    TlSink *sink = tl_writer_get_sink(writer);
    if (!fill_writer(import, writer, tl_stage_begin(&stage, task, 0, IMPORTED_AT), error))
        return NULL;
    const TlGivenFile *changed = tl_given_files_find_changed(import->files);
    if (changed != NULL)
        tl_catalog_note_fault(sink->catalog, TL_FAULT_WARNING, 0, 0,
                              N_("%s changed while it was being read, so events may be missing"), changed->name);
    if (!tl_writer_finish(writer, tl_stage_begin(&stage, task, IMPORTED_AT, 1), error))
        return NULL;
    g_clear_pointer(&writer, tl_writer_free);
    TlTrace *trace = tl_cache_end(file, changed == NULL ? import->files : NULL, import->request->schemas, error);
    if (trace != NULL)
        tl_trace_trust(trace);
    return trace;
}

/* NULL if there is none, or a new import would do better. */
static TlTrace *open_cached(const char *entry, const TlOpenRequest *request)
{
    g_autoptr(TlTrace) trace = tl_cache_open(entry, request->schemas);
    if (trace == NULL)
        return NULL;
    tl_trace_set_origins(trace, request->paths);
    tl_trace_trust(trace);
    return request->step == NULL || !request->step->is_outdated(trace) ? g_steal_pointer(&trace) : NULL;
}

/* Imports the parts that are no archives, into an index of their own. */
static TlTrace *open_foreign_parts(const Import *import, const char *entry, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) foreign = g_ptr_array_new(), no_faults = g_ptr_array_new();
    for (guint i = 0; i < import->parts->parts->len; i++)
        if (((const TlPart *)import->parts->parts->pdata[i])->importer != NULL)
            g_ptr_array_add(foreign, import->parts->parts->pdata[i]);
    g_autofree char *key = entry != NULL ? g_strconcat("foreign parts of ", entry, NULL) : NULL;
    g_autofree char *own_entry = tl_cache_dup_path(key);
    TlTrace *trace = open_cached(own_entry, import->request);
    return trace != NULL ? trace
                         : write_index(&(Import){import->files, import->request, &(TlParts){foreign, no_faults}},
                                       own_entry, task, error);
}

/* Opens each archive, and all foreign parts as one. A file that cannot be read becomes a fault of the parts. */
static gboolean open_each(const Import *import, const char *entry, GPtrArray *traces, GPtrArray *names,
                          const TlTask *task, GError **error)
{
    gboolean has_foreign = FALSE;
    for (guint i = 0; i < import->parts->parts->len; i++) {
        const TlPart *part = import->parts->parts->pdata[i];
        if (part->importer != NULL && has_foreign)
            continue;
        has_foreign |= part->importer != NULL;
        g_autoptr(GError) failure = NULL;
        TlTrace *trace = part->importer != NULL ? open_foreign_parts(import, entry, task, &failure)
                                                : tl_part_open_archive(part, import->request->schemas, task, &failure);
        if (trace != NULL) {
            g_ptr_array_add(traces, trace);
            g_ptr_array_add(names, (gpointer)part->input.name);
        } else if (tl_merge_blames_file(failure) && (traces->len > 0 || i + 1 < import->parts->parts->len)) {
            tl_parts_add_error(import->parts, TL_FAULT_WARNING, failure);
        } else {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
    }
    return traces->len > 0 || tl_fail(error, TL_ERROR_DAMAGED, _("None of the files can be read"));
}

/* If one file holds all that the others do, it is shown as it is. */
static TlTrace *open_overlapping(const Import *import, const char *entry, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)tl_trace_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    TlStage stage;
    if (!open_each(import, entry, traces, names, tl_stage_begin(&stage, task, 0, EACH_OPENED_AT), error))
        return NULL;
    g_autoptr(TlOverlap) overlap =
        tl_overlap_new((TlTrace *const *)traces->pdata, (const char *const *)names->pdata, traces->len,
                       tl_stage_begin(&stage, task, EACH_OPENED_AT, COMPARED_AT), error);
    if (overlap == NULL)
        return NULL;
    TlTrace *whole = tl_overlap_find_whole(overlap);
    if (whole == NULL)
        return write_index(&(Import){import->files, import->request, import->parts, overlap}, entry,
                           tl_stage_begin(&stage, task, COMPARED_AT, 1), error);
    tl_overlap_add_notes(overlap, tl_trace_edit_catalog(whole));
    add_faults(import->parts, tl_trace_edit_catalog(whole));
    return tl_trace_ref(whole);
}

/* The place in the cache for these files, as `variant` says that they are read. */
static char *dup_entry(const GPtrArray *files, const char *variant)
{
    g_autofree char *identity = tl_given_files_dup_identity(files);
    g_autofree char *whole = identity != NULL ? g_strconcat(identity, variant, NULL) : NULL;
    return tl_cache_dup_path(whole);
}

static gboolean has_shifts(const TlOpenRequest *request)
{
    return request->shifts != NULL && request->shifts[0] != NULL;
}

/* Finds the cached index of the longest leading run of the files to which the others can be added, or NULL. */
static TlTrace *open_earlier_index(const Import *import, guint *n_parts)
{
    if (import->request->member != NULL || has_shifts(import->request))
        return NULL;
    const GPtrArray *parts = import->parts->parts;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, (GPtrArray *)import->files, NULL, NULL);
    *n_parts = parts->len;
    for (guint n_added = 0; n_added < MAX_ADDED_FILES && files->len > 1; n_added++) {
        const TlGivenFile *added = g_ptr_array_steal_index(files, files->len - 1);
        while (*n_parts > 0 && ((const TlPart *)parts->pdata[*n_parts - 1])->file == added)
            --*n_parts;
        g_autofree char *entry = dup_entry(files, "");
        g_autoptr(TlTrace) index =
            entry != NULL && g_file_test(entry, G_FILE_TEST_EXISTS) ? open_cached(entry, import->request) : NULL;
        if (index != NULL && tl_merge_can_add(import->parts, *n_parts, tl_trace_get_catalog(index)))
            return g_steal_pointer(&index);
    }
    return NULL;
}

/* NULL if there is no index to add to, or adding fails: a whole import then does better, or says why. */
static TlTrace *add_to_earlier_index(const Import *import, const char *entry, const TlTask *task)
{
    Import adding = *import;
    g_autoptr(TlTrace) earlier = adding.earlier = open_earlier_index(import, &adding.n_earlier);
    return earlier != NULL ? write_index(&adding, entry, task, NULL) : NULL;
}

static TlTrace *open_parts(const Import *import, const char *entry, const TlTask *task, GError **error)
{
    const TlOpenRequest *request = import->request;
    if (is_lone_archive(import->parts)) {
        TlTrace *trace = tl_part_open_archive(import->parts->parts->pdata[0], request->schemas, task, error);
        if (trace != NULL)
            add_faults(import->parts, tl_trace_edit_catalog(trace));
        return trace;
    }
    if (tl_merge_needs_overlap(import->parts, task))
        return open_overlapping(import, entry, task, error);
    TlTrace *preview = request->take_preview != NULL ? tl_preview_import(import->parts, request->schemas, task) : NULL;
    if (preview != NULL) {
        tl_trace_set_extensions(preview, request->extensions);
        request->take_preview(preview, request->data);
    }
    TlTrace *trace = add_to_earlier_index(import, entry, task);
    return trace != NULL ? trace : write_index(import, entry, task, error);
}

/* Opens the parts that move by `shift`. The cache keeps them unmoved, so that trying another shift imports nothing. */
static TlTrace *open_parts_with_shift(const Import *import, const gint64 *shifts, gint64 shift, const TlTask *task,
                                      GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new(), faults = g_ptr_array_new();
    g_autoptr(GString) variant = g_string_new(import->request->member);
    for (guint i = 0; i < import->parts->parts->len; i++) {
        if (shifts[i] != shift)
            continue;
        g_ptr_array_add(chosen, import->parts->parts->pdata[i]);
        g_string_append_printf(variant, "\npart %u", i);
    }
    TlOpenRequest request = *import->request;
    request.take_preview = NULL;
    g_autofree char *entry = dup_entry(import->files, variant->str);
    TlTrace *trace = open_cached(entry, &request);
    if (trace == NULL)
        trace = open_parts(&(Import){import->files, &request, &(TlParts){chosen, faults}}, entry, task, error);
    if (trace != NULL && shift != 0)
        tl_shift_note(tl_trace_edit_catalog(trace), shift);
    for (guint i = 0; i < faults->len; i++) {
        ((TlPartFault *)faults->pdata[i])->part = 0;
        g_ptr_array_add(import->parts->faults, faults->pdata[i]);
    }
    return trace;
}

/* Opens the parts that move by the same amount as one trace, and merges those traces. */
static TlTrace *open_shifted(const Import *import, const char *entry, const TlTask *task, GError **error)
{
    const GPtrArray *parts = import->parts->parts;
    g_autofree gint64 *shifts = tl_shift_dup_of_parts(import->request->shifts, import->parts, error);
    if (shifts == NULL)
        return NULL;
    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)tl_trace_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree gint64 *distinct = g_new(gint64, parts->len);
    TlStage stage;
    for (guint i = 0; i < parts->len; i++) {
        guint known = 0;
        while (known < traces->len && distinct[known] != shifts[i])
            known++;
        if (known < traces->len)
            continue;
        const TlTask *share =
            tl_stage_begin(&stage, task, EACH_OPENED_AT * i / parts->len, EACH_OPENED_AT * (i + 1) / parts->len);
        TlTrace *trace = open_parts_with_shift(import, shifts, shifts[i], share, error);
        if (trace == NULL)
            return NULL;
        distinct[known] = shifts[i];
        g_ptr_array_add(traces, trace);
        g_ptr_array_add(names, (gpointer)((const TlPart *)parts->pdata[i])->input.name);
    }
    g_autoptr(TlOverlap) overlap =
        tl_overlap_new((TlTrace *const *)traces->pdata, (const char *const *)names->pdata, traces->len,
                       tl_stage_begin(&stage, task, EACH_OPENED_AT, COMPARED_AT), error);
    for (guint i = 0; i < traces->len; i++)
        if (overlap == NULL || !tl_overlap_shift(overlap, traces->pdata[i], distinct[i], error))
            return NULL;
    return write_index(&(Import){import->files, import->request, import->parts, overlap}, entry,
                       tl_stage_begin(&stage, task, COMPARED_AT, 1), error);
}

static TlTrace *open_files(const GPtrArray *files, const TlOpenRequest *request, const TlTask *task, GError **error)
{
    g_autoptr(GString) variant = g_string_new(request->member);
    /* What a relative path in a shift names depends on the working folder. */
    g_autofree char *folder = has_shifts(request) ? g_get_current_dir() : NULL;
    for (guint i = 0; has_shifts(request) && request->shifts[i] != NULL; i++)
        g_string_append_printf(variant, "\nshift %s in %s", request->shifts[i], folder);
    g_autofree char *entry = dup_entry(files, variant->str);
    TlTrace *trace = open_cached(entry, request);
    if (trace != NULL)
        return trace;

    TlStage stage;
    double unpacked_at = has_container(files) ? UNPACKED_AT : 0;
    tl_given_files_settle(files);
    g_autoptr(TlParts) parts =
        tl_parts_gather(files, request->member, tl_stage_begin(&stage, task, 0, unpacked_at), error);
    if (parts == NULL)
        return NULL;
    return (has_shifts(request) ? open_shifted : open_parts)(&(Import){files, request, parts}, entry,
                                                             tl_stage_begin(&stage, task, unpacked_at, 1), error);
}

/* Nothing tells beforehand how much room a trace needs. If a scratch folder fills up, the next one is tried. The error
 * is that of the first, where the user would make room. */
static TlTrace *open_where_there_is_room(const GPtrArray *files, const TlOpenRequest *request, const TlTask *task,
                                         GError **error)
{
    g_autoptr(GError) first = NULL;
    TlTrace *trace = open_files(files, request, task, &first);
    TlOpenRequest again = *request;
    again.take_preview = NULL;
    for (int n_full = 1;
         n_full < TL_N_SCRATCH_FOLDERS && trace == NULL && g_error_matches(first, TL_ERROR, TL_ERROR_IO); n_full++) {
        tl_file_skip_scratch_folders(n_full);
        trace = open_files(files, &again, task, NULL);
        tl_file_skip_scratch_folders(-n_full);
    }
    if (trace == NULL && tl_task_check(task, error))
        g_propagate_error(error, g_steal_pointer(&first));
    return trace;
}

TlTrace *tl_open_trace(const TlOpenRequest *request, const TlTask *task, GError **error)
{
    g_return_val_if_fail(request->paths[0] != NULL, NULL);
    g_autoptr(GPtrArray) files = tl_given_files_open(request->paths, task, error);
    TlTrace *trace = files != NULL ? open_where_there_is_room(files, request, task, error) : NULL;
    if (trace != NULL) {
        tl_trace_set_origins(trace, request->paths);
        tl_trace_set_extensions(trace, request->extensions);
        tl_cache_keep_memos(trace, files);
    }
    return trace;
}

gboolean tl_open_forget(const TlTrace *trace)
{
    return tl_cache_forget(tl_trace_get_path(trace));
}

static gboolean list_member(TlMember *member, gpointer names, GError **error)
{
    if (tl_content_is_trace(&member->content) && member->name[0] != '\0')
        g_ptr_array_add(names, g_strdup(member->name));
    return ((GPtrArray *)names)->len < TL_MAX_SOURCES;
}

static gboolean accompanies_another(const GPtrArray *names, const char *name)
{
    for (guint i = 0; i < names->len; i++)
        if (tl_name_is_companion(names->pdata[i], name))
            return TRUE;
    return FALSE;
}

GStrv tl_open_list_members(const char *path, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!tl_container_walk_path(path, &(TlContainerVisitor){list_member, NULL, names}, task, error))
        return NULL;
    g_autoptr(GStrvBuilder) members = g_strv_builder_new();
    for (guint i = 0; i < names->len; i++)
        if (!accompanies_another(names, names->pdata[i]))
            g_strv_builder_add(members, names->pdata[i]);
    return g_strv_builder_end(members);
}

/* A look into a container that gives up early, since a folder may hold many large ones. */
typedef struct {
    GCancellable *cancellable;
    guint n_members;
    guint n_steps;
    gboolean found;
} Glance;

static gboolean glance_at_member(TlMember *member, gpointer data, GError **error)
{
    Glance *glance = data;
    glance->found = tl_content_is_trace(&member->content) || tl_name_suggests_trace(member->name);
    return !glance->found && ++glance->n_members < MEMBERS_TO_GLANCE_AT;
}

static void count_step(double fraction, gpointer data)
{
    Glance *glance = data;
    if (++glance->n_steps == STEPS_TO_GLANCE_AT)
        g_cancellable_cancel(glance->cancellable);
}

gboolean tl_open_looks_like_trace(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    if (tl_name_suggests_trace(path))
        return TRUE;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FALSE;
    TlContent content = tl_sniff_file(fd);
    close(fd);
    if (!tl_content_is_container(&content))
        return tl_content_is_trace(&content);
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    Glance glance = {cancellable};
    tl_container_walk_path(path, &(TlContainerVisitor){glance_at_member, NULL, &glance},
                           &(TlTask){cancellable, count_step, &glance}, NULL);
    return glance.found;
}
