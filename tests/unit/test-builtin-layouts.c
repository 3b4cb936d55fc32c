#include "model/schemas.h"
#include "model/value-text.h"

#include <gio/gio.h>
#include <string.h>

#define RESOURCES "/org/tracelark/Tracelark/layouts/"

#define THREAD "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c"
#define FILE_IO "90cbdc39-4a3e-11d1-84f4-0000f80464e3"
#define TCP_IP "9a280ac0-c8e0-11d1-84e2-00c04fb998a2"
#define IIS_GENERAL "d42cf7ef-de92-473e-8b6c-621ea663113a"
#define HTTP_SYS "dd5ef90a-6398-47a4-ad34-4dcecdef795f"
#define CLR "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"

#define THREAD_BYTES                                                                                                   \
    "04000000 08000000 10000000 10000000 10000000 10000000 03000000 10000000 10000000 00000000 08 05 02 00"
#define THREAD_PAIRS                                                                                                   \
    "ProcessID=\"4\" ThreadID=\"8\" StackBase=\"0x10\" StackLimit=\"0x10\" UserStackBase=\"0x10\" "                    \
    "UserStackLimit=\"0x10\" Affinity=\"0x3\" Win32StartAddr=\"0x10\" TebBase=\"0x10\" SubProcessTag=\"0\" "           \
    "BasePriority=\"8\" PagePriority=\"5\" IoPriority=\"2\" ThreadFlags=\"0x0\" "

typedef struct {
    const char *test;
    TlKeyKind kind;
    const char *source; /* a GUID, or else a provider's name */
    guint32 number;
    guint32 version;
    guint pointer_size;
    const char *payload; /* in hex, with spaces between fields */
    const char *name;
    const char *pairs;
} Sample;

static const Sample samples[] = {
    {"context-switch", TL_KEY_OPCODE, THREAD, 36, 2, 8, "10270000 e8030000 09 08 01 00 06 01 05 03 2a000000 00000000",
     "Thread/CSwitch",
     "NewThreadID=\"10000\" OldThreadID=\"1000\" NewThreadPriority=\"9\" OldThreadPriority=\"8\" PreviousCState=\"1\" "
     "SpareByte=\"0\" OldThreadWaitReason=\"UserRequest\" OldThreadWaitMode=\"UserMode\" OldThreadState=\"Waiting\" "
     "OldThreadWaitIdealProcessor=\"3\" NewThreadWaitTime=\"42\" Reserved=\"0\""},
    {"ready-thread", TL_KEY_OPCODE, THREAD, 50, 2, 8, "e8030000 01 ff 01 00", "Dispatcher/ReadyThread",
     "AwakenedThreadID=\"1000\" AdjustReason=\"Unwait\" AdjustIncrement=\"-1\" Flags=\"ReadiedFromDPC\" "
     "Reserved=\"0\""},
    {"thread-of-windows-7", TL_KEY_OPCODE, THREAD, 1, 3, 4, THREAD_BYTES, "Thread/Start",
     THREAD_PAIRS "ThreadName=\"\""},
    {"thread-of-windows-10", TL_KEY_OPCODE, THREAD, 1, 3, 4, THREAD_BYTES " 470043000000", "Thread/Start",
     THREAD_PAIRS "ThreadName=\"GC\""},
    {"file-close-v2", TL_KEY_OPCODE, FILE_IO, 66, 2, 8,
     "1000000000000000 0700000000000000 2000000000000000 3000000000000000", "FileIO/Close",
     "IrpPtr=\"0x10\" ThreadID=\"7\" FileObject=\"0x20\" FileKey=\"0x30\""},
    {"file-close-v3", TL_KEY_OPCODE, FILE_IO, 66, 3, 4, "10000000 20000000 30000000 07000000", "FileIO/Close",
     "IrpPtr=\"0x10\" FileObject=\"0x20\" FileKey=\"0x30\" ThreadID=\"7\""},
    {"tcp-receive", TL_KEY_OPCODE, TCP_IP, 11, 2, 4, "04000000 00020000 c0000201 c0000202 01bb c350 00000000 10000000",
     "TcpIp/Recv",
     "ProcessID=\"4\" size=\"512\" daddr=\"192.0.2.1\" saddr=\"192.0.2.2\" dport=\"443\" sport=\"50000\" seqnum=\"0\" "
     "connid=\"0x10\""},
    {"iis-request-end", TL_KEY_OPCODE, IIS_GENERAL, 2, 1, 8,
     "01000000020003000405060708090a0b 64000000 c8000000 f4010000 1300", "IISGeneral/GENERAL_REQUEST_END",
     "ContextId=\"00000001-0002-0003-0405-060708090a0b\" BytesSent=\"100\" BytesReceived=\"200\" HttpStatus=\"500\" "
     "HttpSubStatus=\"19\""},
    {"http-unterminated-url", TL_KEY_ID, HTTP_SYS, 2, 0, 4, "10000000 06000000 2f006100",
     "HTTP Request Trace Task/Parse", "RequestObj=\"0x10\" HttpVerb=\"POST\" Url=\"/a\""},
    {"gc-start-by-name", TL_KEY_ID, "Microsoft-Windows-DotNETRuntime", 1, 2, 8,
     "05000000 02000000 04000000 01000000 0900 0000000000000000", "GC/Start",
     "Count=\"5\" Depth=\"2\" Reason=\"AllocLarge\" Type=\"BackgroundGC\" ClrInstanceID=\"9\" "
     "ClientSequenceNumber=\"0\""},
    {"clr-stack", TL_KEY_ID, CLR, 82, 0, 4, "0900 00 00 03000000 10000000 20000000 30000000", "ClrStack/Walk",
     "ClrInstanceID=\"9\" Reserved1=\"0\" Reserved2=\"0\" FrameCount=\"3\" Stack=[0x10, 0x20, 0x30]"},
    {"newer-version", TL_KEY_ID, CLR, 2, 200, 8, "05000000 02000000 0900 abcd", "GC/Stop",
     "Count=\"5\" Depth=\"2\" ClrInstanceID=\"9\" _bytes=\"abcd\""},
};

static GByteArray *parse_hex(const char *hex)
{
    GByteArray *bytes = g_byte_array_new();
    for (; *hex != '\0'; hex += 2) {
        hex += strspn(hex, " ");
        guint8 byte = (guint8)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
        g_byte_array_append(bytes, &byte, 1);
    }
    return bytes;
}

static void test_sample(gconstpointer data)
{
    const Sample *sample = data;
    TlGuid guid = {0};
    const char *provider = tl_guid_parse(sample->source, &guid) ? NULL : sample->source;
    const TlLayout *layout =
        tl_schemas_find(tl_schemas_get_builtin(), sample->kind, &guid, provider, sample->number, sample->version);
    g_assert_nonnull(layout);
    g_assert_cmpstr(layout->name, ==, sample->name);

    g_autoptr(GByteArray) payload = parse_hex(sample->payload);
    g_auto(TlRecord) record = {0};
    tl_record_decode(&record, layout, sample->pointer_size, payload->data, payload->len);
    g_assert_false(record.cut);

    g_autoptr(GString) pairs = g_string_new(NULL);
    tl_record_append_pairs(pairs, &record);
    g_assert_cmpstr(pairs->str, ==, sample->pairs);
}

/* Parses one file, and returns how many event statements it has. */
static guint check_file(const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_strconcat(RESOURCES, name, NULL);
    g_autoptr(GBytes) bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, &error);
    g_assert_no_error(error);

    const char *text = g_bytes_get_data(bytes, NULL);
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    g_test_message("%s", name);
    tl_schemas_add_text(schemas, text, &error);
    g_assert_no_error(error);

    guint n_events = 0;
    for (const char *at = text; (at = strstr(at, "\nevent ")) != NULL; at++)
        n_events++;
    g_assert_cmpuint(n_events, >, 0);
    return n_events;
}

/* A layout that shares its key and version with another would hide it. */
static void test_every_statement_counts(void)
{
    const TlSchemas *builtin = tl_schemas_get_builtin();
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = g_resources_enumerate_children(RESOURCES, G_RESOURCE_LOOKUP_FLAGS_NONE, &error);
    g_assert_no_error(error);

    guint n_events = 0;
    for (char **name = names; *name != NULL; name++)
        n_events += check_file(*name);
    g_assert_cmpuint(tl_schemas_get_n_layouts(builtin), ==, n_events);

    for (guint i = 0; i < n_events; i++) {
        const TlLayout *layout = tl_schemas_get_layout(builtin, i);
        g_assert_true(tl_schemas_find(builtin, layout->kind, &layout->guid, layout->provider, layout->number,
                                      layout->version) == layout);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/builtin-layouts/every-statement-counts", test_every_statement_counts);
    for (gsize i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *path = g_strconcat("/builtin-layouts/decode/", samples[i].test, NULL);
        g_test_add_data_func(path, &samples[i], test_sample);
    }
    return g_test_run();
}
