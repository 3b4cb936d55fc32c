#include "app/shell/sample.h"

#include "app/job.h"
#include "base/files.h"

#define NAME "sample.tlark"

static char *dup_path(void)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    return g_build_filename(folder, NAME, NULL);
}

gboolean tl_sample_is_at(const char *path)
{
    g_autofree char *own = dup_path();
    return g_str_equal(path, own);
}

static gpointer unpack(gpointer path, const TlTask *task, GError **error)
{
    g_autoptr(GBytes) bytes =
        g_resources_lookup_data(TL_RESOURCES "/data/sample/" NAME, G_RESOURCE_LOOKUP_FLAGS_NONE, error);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    if (bytes)
        g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                                 G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
    return NULL;
}

static void unpacked(gpointer window, gpointer result, gpointer path)
{
    tl_window_open_trace(window, path, "requests", FALSE);
}

static const TlJobKind unpack_job = {.run = unpack, .done = unpacked, .free_input = g_free};

void tl_sample_open(TlWindow *window)
{
    g_autofree char *path = dup_path();
    if (tl_window_find_document(window, path))
        unpacked(window, NULL, path);
    else
        tl_job_start(window, &unpack_job, NULL, g_steal_pointer(&path));
}
