#include "import/open.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#define TRACE "PERFILE2\x10\0\0\0\0\0\0"

static char *folder;

static void remove_file(gpointer path)
{
    unlink(path);
    g_free(path);
}

/* The file goes when the test ends. */
static char *dup_path(const char *name)
{
    char *path = g_build_filename(folder, name, NULL);
    g_test_queue_destroy(remove_file, g_strdup(path));
    return path;
}

/* A member whose name starts with + is a trace. */
static char *write_zip(const char *name, const char *const *members)
{
    char *path = dup_path(name);
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    g_assert_cmpint(archive_write_open_filename(zip, path), ==, ARCHIVE_OK);
    for (; *members != NULL; members++) {
        gboolean is_trace = **members == '+';
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, *members + is_trace);
        archive_entry_set_filetype(entry, AE_IFREG);
        g_assert_cmpint(archive_write_header(zip, entry), ==, ARCHIVE_OK);
        archive_write_data(zip, is_trace ? TRACE : "text", is_trace ? sizeof TRACE : 4);
        archive_entry_free(entry);
    }
    archive_write_free(zip);
    return path;
}

static char *write_file(const char *name, const char *data, gsize size)
{
    char *path = dup_path(name);
    g_assert_true(g_file_set_contents(path, data, (gssize)size, NULL));
    return path;
}

static void test_list(void)
{
    g_autofree char *zip =
        write_zip("a.zip", (const char *[]){"log.txt", "+web/X.kernel.etl", "+web/X.etl", "+b", NULL});
    g_auto(GStrv) members = tl_open_list_members(zip, NULL, NULL);
    g_assert_cmpstrv(members, ((const char *[]){"web/X.etl", "b", NULL}));

    g_autofree char *plain = write_file("plain", TRACE, sizeof TRACE);
    g_auto(GStrv) none = tl_open_list_members(plain, NULL, NULL);
    g_assert_cmpuint(g_strv_length(none), ==, 0);

    g_autofree char *absent = dup_path("absent");
    g_autoptr(GError) error = NULL;
    g_assert_null(tl_open_list_members(absent, NULL, &error));
    g_assert_error(error, TL_ERROR, TL_ERROR_IO);
}

static void assert_offered(char *path, gboolean expected)
{
    g_assert_cmpint(tl_open_looks_like_trace(path), ==, expected);
    g_free(path);
}

static void test_offered(void)
{
    assert_offered(write_file("by-name.ETL.zip", "", 0), TRUE);
    assert_offered(write_file("by-content", TRACE, sizeof TRACE), TRUE);
    assert_offered(write_file("notes.etl.txt", "text", 4), FALSE);
    assert_offered(write_zip("traces.zip", (const char *[]){"log.txt", "+x", NULL}), TRUE);
    assert_offered(write_zip("photos.zip", (const char *[]){"a.jpg", NULL}), FALSE);
    assert_offered(dup_path("absent.etl"), FALSE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("tracelark-test-XXXXXX", NULL);
    g_assert_nonnull(folder);
    g_test_add_func("/members/list", test_list);
    g_test_add_func("/members/offered", test_offered);
    int status = g_test_run();
    rmdir(folder);
    return status;
}
