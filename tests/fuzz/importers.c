/* Trace files. Most inputs go to a sink that only checks what it is given, since that is many times quicker. The others
 * are written as an archive, which must then open whole. */
#include "targets.h"

#include "base/bounds.h"
#include "base/files.h"
#include "import/container.h"
#include "import/etl/xpress.h"
#include "import/evtx/payload.h"
#include "import/importer.h"
#include "store/write/writer.h"

#include <sys/mman.h>
#include <unistd.h>

#define ONE_ARCHIVE_IN 32

typedef struct {
    TlSink sink;
    guint32 n_stacks;
    guint32 n_reserved;
    guint64 sum; /* of all bytes given, so that they are read */
} Checker;

static void touch(TlSink *sink, const void *data, gsize size)
{
    for (gsize i = 0; i < size; i++)
        ((Checker *)sink)->sum += ((const guint8 *)data)[i];
}

static void touch_text(TlSink *sink, const char *text)
{
    touch(sink, text, text != NULL ? strlen(text) : 0);
}

static void check_owner(TlSink *sink, const TlEvent *event)
{
    g_assert(event->thread < sink->catalog->threads->len && event->source < sink->catalog->sources->len);
}

static void add_event(TlSink *sink, const TlEvent *event)
{
    check_owner(sink, event);
    g_assert(event->type < sink->catalog->types->len && event->size <= TL_MAX_PAYLOAD);
    g_assert(event->cpu < TL_MAX_CPUS || event->cpu == TL_NO_CPU);
    g_assert(event->stack <= ((Checker *)sink)->n_stacks);
    touch(sink, event->payload, event->size);
    touch(sink, event->activity, event->activity != NULL ? sizeof(TlGuid) : 0);
    touch(sink, event->related, event->related != NULL ? sizeof(TlGuid) : 0);
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    touch(sink, frames, n_frames * sizeof *frames);
    return n_frames > 0 ? ++((Checker *)sink)->n_stacks : 0;
}

static guint32 reserve_stack(TlSink *sink)
{
    return G_MAXUINT32 - ((Checker *)sink)->n_reserved++;
}

static void define_stack(TlSink *sink, guint32 reserved, guint32 stack)
{
    g_assert(G_MAXUINT32 - reserved < ((Checker *)sink)->n_reserved && stack <= ((Checker *)sink)->n_stacks);
}

static void add_module(TlSink *sink, const TlModule *module)
{
    g_assert(module->process < sink->catalog->processes->len && module->source < sink->catalog->sources->len);
    touch_text(sink, module->path);
    touch_text(sink, module->build_id);
    touch_text(sink, module->pdb_name);
}

static void add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    g_assert(symbol->process < sink->catalog->processes->len && symbol->source < sink->catalog->sources->len);
    touch_text(sink, symbol->module);
    touch_text(sink, symbol->name);
}

static gboolean check(TlSink *sink, GError **error)
{
    return TRUE;
}

static gboolean import_into(TlSink *sink, const TlImporter *importer, const guint8 *data, gsize size)
{
    g_autoptr(GError) error = NULL;
    TlTraceFile input = {"input", memfd_create("input", 0), size};
    g_assert(tl_file_write_all(input.fd, data, size));
    gboolean ok = importer->import(&input, 1, sink, NULL, &error);
    g_assert(ok == (error == NULL));
    close(input.fd);
    return ok;
}

static void import_and_open(const TlImporter *importer, const guint8 *data, gsize size)
{
    g_autoptr(GError) error = NULL;
    const char *path = tl_fuzz_get_scratch();
    g_autoptr(TlWriter) writer = tl_writer_new(path, path, TL_WRITER_BATCH, &error);
    g_assert_no_error(error);
    if (!import_into(tl_writer_get_sink(writer), importer, data, size))
        return;
    tl_writer_finish(writer, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(TlTrace) trace = tl_trace_open(path, NULL, &error);
    g_assert_no_error(error);
    tl_fuzz_examine(trace);
    g_assert_cmpuint(tl_trace_get_n_damaged(trace), ==, 0);
}

static void import(const TlImporter *importer, const guint8 *data, gsize size)
{
    static const TlSinkClass class = {.add_event = add_event,
                                      .add_stack = add_stack,
                                      .reserve_stack = reserve_stack,
                                      .define_stack = define_stack,
                                      .attach_stack = check_owner,
                                      .add_module = add_module,
                                      .add_symbol = add_symbol,
                                      .check = check};
    if (!importer->sniff(data, MIN(size, TL_SNIFF_SIZE)))
        return;
    g_autoptr(TlCatalog) catalog = tl_catalog_new();
    Checker checker = {{&class, catalog}};
    if (import_into(&checker.sink, importer, data, size) && (checker.sum + size) % ONE_ARCHIVE_IN == 0)
        import_and_open(importer, data, size);
}

void tl_fuzz_etl(const guint8 *data, gsize size)
{
    import(&tl_importer_etl, data, size);
}

void tl_fuzz_gcdump(const guint8 *data, gsize size)
{
    import(&tl_importer_gcdump, data, size);
}

void tl_fuzz_nettrace(const guint8 *data, gsize size)
{
    import(&tl_importer_nettrace, data, size);
}

void tl_fuzz_perf(const guint8 *data, gsize size)
{
    import(&tl_importer_perf, data, size);
}

void tl_fuzz_perfmon(const guint8 *data, gsize size)
{
    import(&tl_importer_perfmon, data, size);
}

void tl_fuzz_evtx(const guint8 *data, gsize size)
{
    g_autofree char *xml = g_strndup((const char *)data, size);
    g_autoptr(GByteArray) payload = g_byte_array_new();
    g_autoptr(GString) layout = g_string_new(NULL);
    g_auto(TlEvtxRecord) record = {0};
    if (xml != NULL && tl_evtx_record_parse(&record, xml))
        tl_evtx_make_payload(&record, payload, layout);
}

void tl_fuzz_w3c(const guint8 *data, gsize size)
{
    import(&tl_importer_w3c, data, size);
}

void tl_fuzz_freb(const guint8 *data, gsize size)
{
    import(&tl_importer_freb, data, size);
}

static gboolean unpack(TlMember *member, gpointer data, GError **error)
{
    guint64 size;
    int fd = member->encrypted ? -1 : tl_member_unpack(member, &size, NULL);
    if (fd >= 0)
        close(fd);
    return TRUE;
}

/* Chiefly for Deflate64, which is our own. */
void tl_fuzz_container(const guint8 *data, gsize size)
{
    TlTraceFile input = {"input", memfd_create("input", 0), size};
    g_assert(tl_file_write_all(input.fd, data, size));
    tl_container_walk(&input, &(TlContainerVisitor){unpack}, NULL, NULL);
    close(input.fd);
}

/* Two bytes give the size of the text. Half of the stream must give a prefix of it. */
void tl_fuzz_xpress(const guint8 *data, gsize size)
{
    if (size < 2)
        return;
    gsize room = 1 + (gsize)(data[0] | data[1] << 8);
    g_autofree guint8 *whole = g_malloc(room);
    g_autofree guint8 *part = g_malloc(room);
    gsize n_whole = tl_xpress_expand(data + 2, size - 2, whole, room);
    gsize n_part = tl_xpress_expand(data + 2, (size - 2) / 2, part, room);
    g_assert(n_part <= n_whole && n_whole <= room && memcmp(whole, part, n_part) == 0);
}
