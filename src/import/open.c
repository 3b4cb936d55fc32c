#include "import/open.h"

#include "base/bounds.h"
#include "base/stage.h"
#include "import/cache.h"
#include "import/container.h"
#include "import/merge.h"
#include "import/preview.h"
#include "store/write/writer.h"

#include <fcntl.h>
#include <unistd.h>

/* Rough shares of the time of an open. */
#define UNPACKED_AT 0.3
#define IMPORTED_AT 0.9

#define MEMBERS_TO_GLANCE_AT 64
#define STEPS_TO_GLANCE_AT 32

static const TlImportStep *import_step;

void tl_open_set_step(const TlImportStep *step)
{
    import_step = step;
}

static gboolean has_container(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++)
        if (tl_content_is_container(&((const TlGivenFile *)files->pdata[i])->content))
            return TRUE;
    return FALSE;
}

static gboolean is_lone_archive(const TlParts *parts)
{
    return parts->parts->len == 1 && parts->faults->len == 0 && ((TlPart *)parts->parts->pdata[0])->importer == NULL;
}

static TlTrace *import(const GPtrArray *files, const TlParts *parts, const char *entry, const TlOpenRequest *request,
                       const TlTask *task, GError **error)
{
    g_autoptr(TlNewFile) file = tl_cache_begin(entry, error);
    if (file == NULL)
        return NULL;
    g_autofree char *shown = tl_merge_dup_index_name(files->pdata[0], file);
    g_autoptr(TlWriter) writer = tl_writer_new(file->temporary, shown, TL_WRITER_BATCH, error);
    if (writer == NULL)
        return NULL;
    TlStage stage;
    TlSink *sink = tl_writer_get_sink(writer);
    TlSink *first = import_step != NULL ? import_step->begin(sink, request->paths) : sink;
    gboolean merged = tl_merge_parts(parts, first, tl_stage_begin(&stage, task, 0, IMPORTED_AT), error);
    if (import_step != NULL)
        import_step->end(first);
    if (!merged)
        return NULL;
    const TlGivenFile *changed = tl_given_files_find_changed(files);
    if (changed != NULL)
        tl_catalog_note_fault(sink->catalog, TL_FAULT_WARNING, 0, 0,
                              _("%s changed while it was being read, so events may be missing"), changed->name);
    if (!tl_writer_finish(writer, tl_stage_begin(&stage, task, IMPORTED_AT, 1), error))
        return NULL;
    g_clear_pointer(&writer, tl_writer_free);
    return tl_cache_end(file, changed == NULL ? files : NULL, request->schemas, error);
}

static char *dup_entry(const GPtrArray *files, const char *member)
{
    g_autofree char *identity = tl_given_files_dup_identity(files);
    g_autofree char *whole = identity != NULL ? g_strconcat(identity, member, NULL) : NULL;
    return tl_cache_dup_path(whole);
}

static TlTrace *open_files(const GPtrArray *files, const TlOpenRequest *request, const TlTask *task, GError **error)
{
    g_autofree char *entry = dup_entry(files, request->member);
    TlTrace *trace = tl_cache_open(entry, request->schemas);
    if (trace != NULL) {
        tl_trace_set_origins(trace, request->paths);
        if (import_step == NULL || !import_step->is_outdated(trace))
            return trace;
        tl_trace_unref(trace);
    }

    TlStage stage;
    double unpacked_at = has_container(files) ? UNPACKED_AT : 0;
    tl_given_files_settle(files);
    g_autoptr(TlParts) parts =
        tl_parts_gather(files, request->member, tl_stage_begin(&stage, task, 0, unpacked_at), error);
    if (parts == NULL)
        return NULL;
    if (is_lone_archive(parts))
        return tl_part_open_archive(parts->parts->pdata[0], request->schemas, task, error);
    TlTrace *preview = request->take_preview != NULL ? tl_preview_import(parts, request->schemas, task) : NULL;
    if (preview != NULL)
        request->take_preview(preview, request->data);
    return import(files, parts, entry, request, tl_stage_begin(&stage, task, unpacked_at, 1), error);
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
    if (trace != NULL)
        tl_trace_set_origins(trace, request->paths);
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
