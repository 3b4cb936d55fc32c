/* What the ETL importer puts into an archive besides events. The files are those of tests/support/etl_scenes.py. */
#include "import/importer.h"
#include "store/walk.h"
#include "support/archive.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define MAX_FILES 2

static void write_scene(const char *scene, const char *folder)
{
    g_autoptr(GError) error = NULL;
    /* This file's name is relative to the build folder, which is two above the program. */
    g_autofree char *source = g_test_build_filename(G_TEST_BUILT, "..", "..", __FILE__, NULL);
    g_autofree char *units = g_path_get_dirname(source);
    g_autofree char *script = g_build_filename(units, "..", "support", "etl_scenes.py", NULL);
    const char *argv[] = {"python3", "-B", script, scene, folder, NULL};
    int status;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, &error);
    g_assert_no_error(error);
    g_assert_cmpint(status, ==, 0);
}

static TlTrace *import_scene(const char *scene)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("tracelark-etl-XXXXXX", NULL);
    write_scene(scene, folder);

    TlTraceFile inputs[MAX_FILES];
    guint count = 0;
    for (; count < MAX_FILES; count++) {
        g_autofree char *path = g_strdup_printf("%s/%u.etl", folder, count);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            break;
        inputs[count] = (TlTraceFile){scene, fd, (guint64)lseek(fd, 0, SEEK_END)};
        g_unlink(path);
    }
    g_rmdir(folder);

    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    tl_importer_etl.import(inputs, count, archive->sink, NULL, &error);
    g_assert_no_error(error);
    while (count > 0)
        close(inputs[--count].fd);
    return tl_test_archive_finish(archive);
}

static void append_time(GString *out, const TlTrace *trace, gint64 time)
{
    if (time == TL_NO_TIME)
        g_string_append_c(out, '-');
    else
        tl_time_append_ms(out, time - tl_catalog_get_source(tl_trace_get_catalog(trace), 1)->start, -1);
}

/* A line for each event with a stack: its time in ms, name, tid and frames. */
static void assert_stacks(TlTrace *trace, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_ALL, NULL);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        if (event->stack == 0)
            continue;
        append_time(text, trace, event->time);
        g_string_append_printf(text, " %s %d:", tl_trace_get_type(trace, event->type)->event_name,
                               (int)tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->tid);
        tl_trace_read_stack(trace, event->stack, frames);
        for (guint i = 0; i < frames->len; i++)
            g_string_append_printf(text, " %" G_GINT64_MODIFIER "x", g_array_index(frames, guint64, i));
        g_string_append_c(text, '\n');
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static guint64 count_faults(const TlTrace *trace, TlFaultKind kind)
{
    const GPtrArray *faults = tl_trace_get_catalog(trace)->faults;
    guint64 count = 0;
    for (guint i = 0; i < faults->len; i++) {
        const TlFault *fault = faults->pdata[i];
        count += fault->kind == kind ? fault->count : 0;
    }
    return count;
}

static void test_stack_walks(void)
{
    g_autoptr(TlTrace) trace = import_scene("walks");
    assert_stacks(trace, "1 PerfInfo/Sample 101: fffff80000000001 fffff80000000002 10 11\n"
                         "1 PerfInfo/Sample 102: 20 21\n"
                         "2 Thread/CSwitch 102: 30\n"
                         "3 Thread/Start 103: 40\n"
                         "4 Process/Start -1: 50\n"
                         "5 TcpIp/Send -1: 60\n");
    g_assert_cmpuint(count_faults(trace, TL_FAULT_STACK_ORPHANED), ==, 1);
}

static void test_keys_are_reused_and_cross_files(void)
{
    g_autoptr(TlTrace) trace = import_scene("keys");
    assert_stacks(trace, "1 PerfInfo/Sample 101: fffff80000000001 10 11\n"
                         "2 PerfInfo/Sample 101: fffff80000000001 10 11\n"
                         "3 PerfInfo/Sample 101: 20\n"
                         "5 EventID(1) 101: 20\n");
    g_assert_cmpuint(count_faults(trace, TL_FAULT_STACK_UNRESOLVED), ==, 1);
    const TlSource *second = tl_catalog_get_source(tl_trace_get_catalog(trace), 2);
    g_assert_cmpuint(second->host, ==, 1);
    g_assert_cmpint(second->sample_interval, ==, TL_NS_PER_MS / 2);
}

static void test_extended_items(void)
{
    g_autoptr(TlTrace) trace = import_scene("items");
    assert_stacks(trace, "1 EventID(1) 101: 10 11\n"
                         "2 EventID(1) 101: 20 21\n"
                         "3 EventID(1) 101: fffff80000000003 60\n"
                         "4 EventID(1) 101: fffff80000000004 60\n"
                         "5 EventID(1) 101: fffff80000000005\n"
                         "6 EventID(2) 101: 60\n");
}

static void describe_symbol(const TlSymbol *symbol, gpointer text)
{
    g_string_append_printf(text, "%x+%x %s\n", (guint)symbol->address, (guint)symbol->size, symbol->name);
}

static void test_clr(void)
{
    g_autoptr(TlTrace) trace = import_scene("clr");
    assert_stacks(trace, "1 Exception/Start 101: 10 11 12\n"
                         "1.1 Exception/Start 102: 20\n"
                         "2 Exception/Start 101: 30 31\n");
    g_autoptr(GString) text = g_string_new(NULL);
    tl_trace_read_symbols(trace, describe_symbol, text);
    g_assert_true(g_str_has_prefix(text->str, "5000+40 Shop.Cart.Add"));
}

typedef struct {
    TlTrace *trace;
    GString *text;
} Listing;

static void describe_module(const TlModule *module, gpointer data)
{
    const Listing *listing = data;
    append_time(listing->text, listing->trace, module->start);
    g_string_append_printf(listing->text, " %d %" G_GINT64_MODIFIER "x+%x %s",
                           (int)tl_catalog_get_process(tl_trace_get_catalog(listing->trace), module->process)->pid,
                           module->address, (guint)module->size, module->path);
    if (module->build_id != NULL)
        g_string_append_printf(listing->text, " %s %s", module->pdb_name, module->build_id);
    g_string_append_c(listing->text, '\n');
}

static void test_modules(void)
{
    g_autoptr(TlTrace) trace = import_scene("modules");
    g_autoptr(GString) text = g_string_new(NULL);
    tl_trace_read_modules(trace, describe_module, &(Listing){trace, text});
    g_assert_cmpstr(text->str, ==,
                    "- -1 fffff80000000000+9000 ntoskrnl.exe\n"
                    "- 100 1000+100 app.exe app.pdb 0A1B2C3D4E5F60718293A4B5C6D7E8F91A\n"
                    "1 100 2000+200 first.dll\n"
                    "3 100 2000+300 second.dll\n"
                    "4 -1 fffff80000010000+400 driver.sys\n"
                    "- 100 3000+500 old.dll\n");
}

static void test_thread_lives(void)
{
    g_autoptr(TlTrace) trace = import_scene("threads");
    g_autoptr(GString) text = g_string_new(NULL);
    const GPtrArray *threads = tl_trace_get_catalog(trace)->threads;
    for (guint i = 0; i < threads->len; i++) {
        const TlThread *thread = threads->pdata[i];
        if (thread->tid != 101)
            continue;
        g_string_append_printf(text, "%s from ", thread->name);
        append_time(text, trace, thread->start);
        g_string_append(text, " to ");
        append_time(text, trace, thread->end);
        g_string_append_c(text, '\n');
    }
    g_assert_cmpstr(text->str, ==, "Main from - to 1\nSecond life from 2 to -\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/etl/stack-walks", test_stack_walks);
    g_test_add_func("/etl/stack-keys", test_keys_are_reused_and_cross_files);
    g_test_add_func("/etl/extended-items", test_extended_items);
    g_test_add_func("/etl/clr", test_clr);
    g_test_add_func("/etl/modules", test_modules);
    g_test_add_func("/etl/thread-lives", test_thread_lives);
    return g_test_run();
}
