/* The push decoder, against a sink that writes down what it is given. */
#include "import/nettrace/decoder.h"

#define ZERO_TICK 1000000
#define N_TICK_BLOCKS 3

typedef struct {
    TlSink sink;
    GString *log;
    TlNettraceTypes *types;
} Recorder;

static GString *get_log(TlSink *sink)
{
    return ((Recorder *)sink)->log;
}

static void add_event(TlSink *sink, const TlEvent *event)
{
    g_string_append_printf(get_log(sink), "event at=%d type=%u pid=%d tid=%d stack=%u size=%u\n", (int)event->time,
                           event->type, (int)tl_catalog_get_process_of(sink->catalog, event->thread)->pid,
                           (int)tl_catalog_get_thread(sink->catalog, event->thread)->tid, event->stack, event->size);
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    return (guint32)frames[n_frames - 1];
}

static void add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    g_string_append_printf(get_log(sink), "symbol %s!%s at=%x %s\n", symbol->module, symbol->name,
                           (guint)symbol->address, symbol->start == TL_NO_TIME ? "always" : "loaded");
}

static Recorder *recorder_new(void)
{
    static const TlSinkClass class = {.add_event = add_event, .add_stack = add_stack, .add_symbol = add_symbol};
    Recorder *recorder = g_new0(Recorder, 1);
    *recorder = (Recorder){{&class, tl_catalog_new()}, g_string_new(NULL)};
    recorder->types = tl_nettrace_types_new(&recorder->sink);
    return recorder;
}

static void recorder_free(Recorder *recorder)
{
    tl_nettrace_types_free(recorder->types);
    tl_catalog_free(recorder->sink.catalog);
    g_string_free(recorder->log, TRUE);
    g_free(recorder);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Appends values as `format` says: digits are numbers of that many bytes, v a varint, a and w strings. */
static void put(GByteArray *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    for (; *format != '\0'; format++) {
        if (*format == 'v') {
            tl_bytes_put_varuint(out, va_arg(values, guint));
        } else if (g_ascii_isdigit(*format)) {
            tl_bytes_put_uint(out, va_arg(values, guint), (guint)(*format - '0'));
        } else {
            const char *text = va_arg(values, const char *);
            for (gsize i = 0; i < strlen(text) + (*format == 'w'); i++)
                tl_bytes_put_uint(out, (guint8)text[i], *format == 'w' ? 2 : 1);
        }
    }
    va_end(values);
}

static void put_block(GByteArray *out, const char *name, GByteArray *content)
{
    put(out, "111444a14", 5, 5, 1, 2, 2, (guint)strlen(name), name, 6, content->len);
    tl_bytes_put_uint(out, 0, (0 - out->len) % 4);
    g_byte_array_append(out, content->data, content->len);
    put(out, "1", 6);
    g_byte_array_set_size(content, 0);
}

/* A block of one event of thread 7 with stack 1, or of metadata if `type` is 0. Empties `payload`. */
static void put_event(GByteArray *out, guint type, guint sequence, guint ticks, GByteArray *payload)
{
    g_autoptr(GByteArray) block = g_byte_array_new();
    put(block, "22881vvvvvvvv", 20, 1, 0, 0, 0x8f, type, sequence - 1, 7, 0, 7, 1, ZERO_TICK + ticks, payload->len);
    g_byte_array_append(block, payload->data, payload->len);
    g_byte_array_set_size(payload, 0);
    put_block(out, type == 0 ? "MetadataBlock" : "EventBlock", block);
}

/* Three ticks with four lost before the last, a method that is loaded and then run down, another, and their module. */
static GByteArray *make_stream(void)
{
    static const struct {
        const char *provider;
        guint id;
    } rows[] = {{"Demo", 1},
                {"Microsoft-Windows-DotNETRuntime", 143},
                {"Microsoft-Windows-DotNETRuntimeRundown", 144},
                {"Microsoft-Windows-DotNETRuntimeRundown", 154}};
    GByteArray *out = g_byte_array_new();
    g_autoptr(GByteArray) part = g_byte_array_new();
    put(out, "a4a111444a1", "Nettrace", 20, "!FastSerialization.1", 5, 5, 1, 4, 4, 5, "Trace", 6);
    put(out, "222222228844441", 2024, 3, 5, 1, 12, 0, 0, 0, ZERO_TICK, 1000000000, 8, 1, 2, 1000000, 6);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        put(part, "4w4w8444", i + 1, rows[i].provider, rows[i].id, i == 0 ? "Tick" : "", 0, 1, 4, 0);
        put_event(out, 0, 1, 0, part);
    }
    put(part, "44488", 1, 1, 16, 0x1010, 55);
    put_block(out, "StackBlock", part);
    for (guint i = 1; i <= N_TICK_BLOCKS; i++)
        put_event(out, 1, i < N_TICK_BLOCKS ? i : i + 4, 10 * i, part);
    for (guint i = 0; i < 3; i++) {
        put(part, "888444www", 1 + i / 2, 9, 0x1000 << i / 2, 64, 0, 0, "Shop.Cart", i < 2 ? "Add" : ".ctor",
            i < 2 ? "instance void  (int32,class System.String)" : "method void *(int32)  ()");
        put_event(out, i == 0 ? 2 : 3, 8 + i, 40, part);
    }
    put(part, "8844w", 9, 0, 0, 0, "C:\\srv\\My.Shop.ni.dll");
    put_event(out, 4, 11, 50, part);
    put(out, "1", 1);
    return out;
}

static void decode(Recorder *recorder, const GByteArray *stream, guint piece_size, const TlNettraceTarget *target)
{
    g_autoptr(TlNettraceDecoder) decoder = tl_nettrace_decoder_new(recorder->types, "test", target);
    g_autoptr(GError) error = NULL;
    for (guint at = 0; at < stream->len && error == NULL; at += piece_size) {
        /* A copy, so that AddressSanitizer sees any use of a piece after the call. */
        g_autofree guint8 *piece = g_memdup2(stream->data + at, MIN(piece_size, stream->len - at));
        tl_nettrace_decoder_feed(decoder, piece, MIN(piece_size, stream->len - at), &error);
    }
    if (error != NULL || !tl_nettrace_decoder_finish(decoder, &error))
        g_string_append_printf(recorder->log, "error %s\n", error->message);
}

static char *describe(const GByteArray *stream, guint piece_size)
{
    g_autoptr(Recorder) recorder = recorder_new();
    decode(recorder, stream, piece_size, NULL);
    for (guint i = 0; i < recorder->sink.catalog->faults->len; i++) {
        const TlFault *fault = recorder->sink.catalog->faults->pdata[i];
        g_string_append_printf(recorder->log, "fault kind=%d count=%d from=%d to=%d\n", fault->kind, (int)fault->count,
                               (int)fault->start, (int)fault->end);
    }
    return g_strdup(recorder->log->str);
}

static void test_pieces_of_any_size(void)
{
    g_autoptr(GByteArray) stream = make_stream();
    for (guint piece_size = 1; piece_size <= stream->len; piece_size += 1 + piece_size / 8) {
        g_autofree char *log = describe(stream, piece_size);
        g_assert_cmpstr(log, ==,
                        "event at=10 type=0 pid=1 tid=7 stack=55 size=0\n"
                        "event at=20 type=0 pid=1 tid=7 stack=55 size=0\n"
                        "event at=30 type=0 pid=1 tid=7 stack=55 size=0\n"
                        "event at=40 type=1 pid=1 tid=7 stack=55 size=150\n"
                        "event at=40 type=2 pid=1 tid=7 stack=55 size=150\n"
                        "event at=40 type=2 pid=1 tid=7 stack=55 size=118\n"
                        "event at=50 type=3 pid=1 tid=7 stack=55 size=68\n"
                        "symbol My.Shop!Shop.Cart.Add(int32,class System.String) at=1000 loaded\n"
                        "symbol My.Shop!Shop.Cart..ctor() at=2000 always\n"
                        "fault kind=0 count=4 from=20 to=30\n");
    }
}

static void test_damage_reads_the_same_in_pieces(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (guint round = 0; round < 1500; round++) {
        g_autoptr(GByteArray) stream = make_stream();
        for (guint i = 0; i < round % 4; i++)
            stream->data[g_rand_int_range(random, 0, (gint32)stream->len)] = (guint8)g_rand_int(random);
        if (round % 4 == 0 || round % 7 == 0)
            g_byte_array_set_size(stream, (guint)g_rand_int_range(random, 1, (gint32)stream->len));
        g_autofree char *whole = describe(stream, stream->len), *in_pieces = describe(stream, 1 + round % 50);
        g_assert_cmpstr(in_pieces, ==, whole);
    }
}

static gint64 add_thousand(gint64 tid, gpointer data)
{
    return tid + 1000;
}

static void test_streams_share_a_sink(void)
{
    g_autoptr(Recorder) recorder = recorder_new();
    g_autoptr(GByteArray) stream = make_stream();
    TlCatalog *catalog = recorder->sink.catalog;
    guint32 source = tl_catalog_add_source(catalog, "live", "collection", TL_NO_TIME);
    g_autoptr(TlTracker) tracker = tl_tracker_new(catalog, source);
    decode(recorder, stream, 100, &(TlNettraceTarget){source, tracker, 500, ZERO_TICK - 3});
    decode(recorder, stream, 100, &(TlNettraceTarget){source, tracker, 600, ZERO_TICK + 4, .map_tid = add_thousand});
    g_assert_nonnull(strstr(recorder->log->str, "event at=13 type=0 pid=500 tid=7 "));
    g_assert_nonnull(strstr(recorder->log->str, "event at=6 type=0 pid=600 tid=1007 "));
    g_assert_cmpuint(catalog->types->len, ==, 4);
    g_assert_cmpuint(catalog->sources->len, ==, 1);

    g_string_truncate(recorder->log, 0);
    decode(recorder, stream, 100, &(TlNettraceTarget){source, tracker, 700, .code_only = TRUE});
    g_assert_true(g_str_has_prefix(recorder->log->str, "symbol My.Shop!"));
    g_assert_null(strstr(recorder->log->str, "event"));
    g_assert_cmpuint(catalog->faults->len, ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/nettrace/pieces-of-any-size", test_pieces_of_any_size);
    g_test_add_func("/nettrace/damage-reads-the-same-in-pieces", test_damage_reads_the_same_in_pieces);
    g_test_add_func("/nettrace/streams-share-a-sink", test_streams_share_a_sink);
    return g_test_run();
}
