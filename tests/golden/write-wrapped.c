/* write-wrapped FILE: a circular collection that lost its oldest blocks and stacks, and whose collector was killed.
 *
 * Tick n comes at n ms, in Step() under Main(). Its addresses do not compress, so that stacks fill an epoch soon. */
#include "base/hash.h"
#include "store/write/writer.h"

#define TICKS 1400
#define TICKS_KEPT 300
#define TICKS_PER_COMMIT 100
#define DEPTH 12
#define STEP_ADDRESS 0x1000
#define STEP_SIZE ((guint64)1 << 48)

static gboolean write_ticks(TlWriter *writer, GError **error)
{
    TlSink *sink = tl_writer_get_sink(writer);
    TlCatalog *catalog = sink->catalog;
    tl_catalog_add_source(catalog, "wrapped", "collection", 1700000000 * TL_NS_PER_SECOND);
    guint32 process = tl_catalog_add_process(catalog, 0, 10), thread = tl_catalog_add_thread(catalog, process, 11);
    tl_catalog_get_process(catalog, process)->name = "clock";
    TlEventType tick = {.id = -1, .opcode = -1, .level = -1, .layout = "provider Clock\nevent 1 v0 Tick n:u32"};
    guint32 type = tl_catalog_add_type(catalog, &tick);
    tl_sink_add_symbol(sink, &(TlSymbol){0, process, TL_NO_TIME, 0x100, 16, "clock", "Main()"});
    tl_sink_add_symbol(sink, &(TlSymbol){0, process, TL_NO_TIME, STEP_ADDRESS, STEP_SIZE, "clock", "Step()"});

    for (guint32 n = 1; n <= TICKS; n++) {
        guint64 frames[DEPTH] = {[DEPTH - 1] = 0x108};
        for (guint i = 0; i < DEPTH - 1; i++)
            frames[i] = STEP_ADDRESS + tl_hash_mix(0, n * DEPTH + i) % STEP_SIZE;
        guint32 stack = tl_sink_add_stack(sink, frames, DEPTH), payload = GUINT32_TO_LE(n);
        gint64 time = n * TL_NS_PER_MS;
        tl_sink_add_event(sink, &(TlEvent){time, type, thread, stack, .payload = (guint8 *)&payload, .size = 4});
        if (n % TICKS_PER_COMMIT != 0)
            continue;
        tl_catalog_get_source(catalog, 0)->end = time;
        tl_writer_expire(writer, time - TICKS_KEPT * TL_NS_PER_MS);
        if (!tl_writer_commit(writer, G_MAXINT64, error))
            return FALSE;
    }
    return TRUE;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 2);
    g_autoptr(GError) error = NULL;
    g_autoptr(TlWriter) writer = NULL;
    if (g_file_set_contents(argv[1], "", 0, &error))
        writer = tl_writer_new(argv[1], argv[1], TL_WRITER_LIVE, &error);
    if (writer != NULL && tl_writer_set_circular(writer, 1000000, &error))
        write_ticks(writer, &error);
    g_assert_no_error(error);
    return 0;
}
