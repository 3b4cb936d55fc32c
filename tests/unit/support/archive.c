#include "archive.h"

#include <glib/gstdio.h>

TlTestArchive *tl_test_archive_new(TlWriterMode mode)
{
    g_autoptr(GError) error = NULL;
    TlTestArchive *archive = g_new0(TlTestArchive, 1);
    int fd = g_file_open_tmp("tracelark-test-XXXXXX.tlark", &archive->path, &error);
    g_assert_no_error(error);
    g_close(fd, NULL);
    archive->writer = tl_writer_new(archive->path, archive->path, mode, &error);
    g_assert_no_error(error);
    archive->sink = tl_writer_get_sink(archive->writer);
    archive->catalog = archive->sink->catalog;
    tl_catalog_add_source(archive->catalog, "test", "collection", 1700000000 * TL_NS_PER_SECOND);
    tl_catalog_get_source(archive->catalog, 0)->system = TL_SYSTEM_LINUX;
    tl_catalog_get_source(archive->catalog, 0)->stack_walkers = TL_WALKER_PERF | TL_WALKER_EVENTPIPE;
    tl_catalog_get_source(archive->catalog, 0)->n_cpus = 4;
    return archive;
}

void tl_test_archive_free(TlTestArchive *archive)
{
    tl_writer_free(archive->writer);
    g_unlink(archive->path);
    g_free(archive->path);
    g_free(archive);
}

guint32 tl_test_archive_add_type(TlTestArchive *archive, const char *layout, TlTypeFlags flags)
{
    TlEventType type = {.id = -1, .opcode = -1, .level = -1, .pointer_size = 8, .flags = flags, .layout = layout};
    return tl_catalog_add_type(archive->catalog, &type);
}

TlTrace *tl_test_archive_finish(TlTestArchive *archive)
{
    g_autoptr(GError) error = NULL;
    tl_writer_finish(archive->writer, NULL, &error);
    g_assert_no_error(error);
    TlTrace *trace = tl_trace_open(archive->path, NULL, &error);
    g_assert_no_error(error);
    return trace;
}
