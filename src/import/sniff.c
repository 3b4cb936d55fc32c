#include "import/sniff.h"

#include "base/text-files/text-file.h"

#include <errno.h>
#include <unistd.h>

#define MAGIC(text) text, sizeof(text) - 1
#define SQLITE_MAGIC "SQLite format 3"
#define SQLITE_ID_OFFSET 68
#define ARCHIVE_ID "TLRK"
#define FAST_SERIALIZATION "\x14\0\0\0!FastSerialization.1"
#define COMPANION_END "\\.(kernel|clr|user)\\w*(\\.etl)$"
#define UNPACK_FIRST N_("Unpack it first")

static const TlImporter *const importers[] = {
    &tl_importer_etl,      &tl_importer_evtx, &tl_importer_gcdump,
    &tl_importer_nettrace, &tl_importer_perf, &tl_importer_perfmon,
    &tl_importer_w3c,      &tl_importer_freb, NULL,
};

typedef struct {
    gsize offset;
    const char *magic;
    gsize size;
    TlContentKind kind;
    const char *description;
    const char *advice;
} Signature;

static const Signature signatures[] = {
    {257, MAGIC("ustar"), TL_CONTENT_TAR},
    {0, MAGIC("PK\3\4"), TL_CONTENT_ZIP},
    {0, MAGIC("PK\5\6"), TL_CONTENT_ZIP},
    {0, MAGIC("PK00PK\3\4"), TL_CONTENT_ZIP},
    {0, MAGIC("\x1f\x8b\x08"), TL_CONTENT_GZIP},
    {0, MAGIC("\x28\xb5\x2f\xfd"), TL_CONTENT_ZSTD},
    {0, MAGIC("\x50\x2a\x4d\x18"), TL_CONTENT_ZSTD}, /* a skippable frame, which pzstd writes first */
    {0, MAGIC("\xfd\x37zXZ\0"), TL_CONTENT_XZ},
    {4, MAGIC("1AY&SY"), TL_CONTENT_BZIP2},
    {0, MAGIC("\xd4\xc3\xb2\xa1"), TL_CONTENT_FOREIGN, N_("a pcap network capture")},
    {0, MAGIC("\xa1\xb2\xc3\xd4"), TL_CONTENT_FOREIGN, N_("a pcap network capture")},
    {0, MAGIC("\x4d\x3c\xb2\xa1"), TL_CONTENT_FOREIGN, N_("a pcap network capture")},
    {0, MAGIC("\xa1\xb2\x3c\x4d"), TL_CONTENT_FOREIGN, N_("a pcap network capture")},
    {0, MAGIC("\n\r\r\n"), TL_CONTENT_FOREIGN, N_("a pcapng network capture")},
    {0, MAGIC("GMBU"), TL_CONTENT_FOREIGN, N_("a Network Monitor capture")},
    {4, MAGIC("LfLe"), TL_CONTENT_FOREIGN, N_("a Windows event log (EVT)")},
    {0, MAGIC("MDMP"), TL_CONTENT_FOREIGN, N_("a Windows minidump")},
    {0, MAGIC("PAGEDU"), TL_CONTENT_FOREIGN, N_("a Windows kernel dump")},
    {0, MAGIC("FLR\0"), TL_CONTENT_FOREIGN, N_("a Java flight recording")},
    {0, MAGIC("\x17\x08\x44tracing"), TL_CONTENT_FOREIGN, N_("a trace-cmd recording")},
    {0, MAGIC("# tracer: "), TL_CONTENT_FOREIGN, N_("ftrace text")},
    {0, MAGIC("\xc1\x1f\xfc\xc1"), TL_CONTENT_FOREIGN, N_("an LTTng trace (CTF)")},
    {0, MAGIC("\x5e\x97\xca\xfd"), TL_CONTENT_FOREIGN, N_("a Sysprof capture")},
    {0, MAGIC("{\"traceEvents\""), TL_CONTENT_FOREIGN, N_("a Chrome trace in JSON")},
    {0, MAGIC("2ELIFREP"), TL_CONTENT_FOREIGN, N_("a perf recording of a big-endian machine")},
    {0, MAGIC("PERFFILE"), TL_CONTENT_FOREIGN, N_("a perf recording in the first version of its format")},
    {0, MAGIC("7z\xbc\xaf\x27\x1c"), TL_CONTENT_FOREIGN, N_("a 7-Zip archive"), UNPACK_FIRST},
    {0, MAGIC("Rar!\x1a\x07"), TL_CONTENT_FOREIGN, N_("a RAR archive"), UNPACK_FIRST},
    {0, MAGIC("MSCF\0\0\0\0"), TL_CONTENT_FOREIGN, N_("a Windows cabinet"), UNPACK_FIRST},
    {0, MAGIC("\x04\x22\x4d\x18"), TL_CONTENT_FOREIGN, N_("an LZ4 file"), UNPACK_FIRST},
    {0, MAGIC("PK\7\x08"), TL_CONTENT_FOREIGN, N_("a part of a split zip"), UNPACK_FIRST},
    {0, MAGIC("\177ELF"), TL_CONTENT_OTHER, N_("an ELF program or core dump")},
    {0, MAGIC("MZ\x90\0"), TL_CONTENT_OTHER, N_("a Windows program")},
    {0, MAGIC("Microsoft C/C++ MSF"), TL_CONTENT_OTHER, N_("a PDB symbol file")},
    {0, MAGIC("BSJB"), TL_CONTENT_OTHER, N_("a PDB symbol file")},
    {0, MAGIC(SQLITE_MAGIC), TL_CONTENT_OTHER, N_("another program's SQLite database")},
};

static gboolean has_magic(const guint8 *head, gsize size, gsize offset, const char *magic, gsize magic_size)
{
    return size >= offset + magic_size && memcmp(head + offset, magic, magic_size) == 0;
}

/* .netperf, ETLX and heap dumps share a header, and differ in the name of their first object. */
static gboolean serializes(const guint8 *head, gsize size, const char *name)
{
    return has_magic(head, size, 0, MAGIC(FAST_SERIALIZATION)) &&
           memmem(head, MIN(size, 160), name, strlen(name)) != NULL;
}

static gboolean is_perf_script(const guint8 *head, gsize size)
{
    g_autofree char *text = g_strndup((const char *)head, MIN(size, 256));
    const char *pattern = "^(# =+\n# captured on|[^\n]{1,64} \\d+(/\\d+)? +(\\[\\d+\\] +)?\\d+\\.\\d{6,9}: )";
    return (text[0] == '#' || strstr(text, ": ") != NULL) && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* The lines of a web server's log, without the #Fields line that would say what their columns are. */
static TlContent sniff_bare_log(const guint8 *head, gsize size)
{
    static const char *const forms[][3] = {
        {"^\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d (\\S+ ){0,6}(GET|POST|HEAD|PUT|DELETE|OPTIONS) /\\S* \\S+ \\S+ "
         "\\S+",
         N_("a part of an IIS log without its #Fields line"), N_("Put that line of the original log at its top")},
        {"^\\S+ \\S+ \\S+ \\[\\d\\d/\\w{3}/\\d{4}:[^\\]]+\\] \"|^\\S+, \\S+, [\\d/.]+, [\\d:]+, W3SVC\\d+, ",
         N_("a web server's log in the NCSA or the old IIS format"), N_("Have the server log in the W3C format")},
    };
    g_autofree char *text = tl_text_file_dup_head(head, MIN(size, 512));
    for (guint i = 0; i < G_N_ELEMENTS(forms); i++)
        if (g_regex_match_simple(forms[i][0], text, G_REGEX_RAW, 0))
            return (TlContent){TL_CONTENT_FOREIGN, NULL, forms[i][1], forms[i][2]};
    return (TlContent){TL_CONTENT_UNKNOWN};
}

TlContent tl_sniff(const guint8 *head, gsize size)
{
    if (has_magic(head, size, 0, MAGIC(SQLITE_MAGIC)) && has_magic(head, size, SQLITE_ID_OFFSET, MAGIC(ARCHIVE_ID)))
        return (TlContent){TL_CONTENT_ARCHIVE};
    if (serializes(head, size, "TraceLog"))
        return (TlContent){TL_CONTENT_FOREIGN, NULL, N_("PerfView's index of a trace (ETLX)"),
                           N_("Open the trace that it was made from")};
    for (guint i = 0; importers[i] != NULL; i++)
        if (importers[i]->sniff(head, size))
            return (TlContent){TL_CONTENT_TRACE, importers[i]};
    for (const Signature *s = signatures; s < signatures + G_N_ELEMENTS(signatures); s++)
        if (has_magic(head, size, s->offset, s->magic, s->size))
            return (TlContent){s->kind, NULL, s->description, s->advice};
    if (size > 0 && is_perf_script(head, size))
        return (TlContent){TL_CONTENT_FOREIGN, NULL, N_("the text output of perf script"),
                           N_("Open the perf.data file that it was made from")};
    return sniff_bare_log(head, size);
}

TlContent tl_sniff_file(int fd)
{
    guint8 head[TL_SNIFF_SIZE];
    gssize size = TEMP_FAILURE_RETRY(pread(fd, head, sizeof head, 0));
    if (size < 0)
        return (TlContent){TL_CONTENT_UNKNOWN};
    TlContent content = tl_sniff(head, (gsize)size);
    errno = 0;
    return content;
}

gboolean tl_content_refuse(const TlContent *content, const char *name, GError **error)
{
    g_autofree char *english_name = tl_phrase_dup_english(name);
    if (content->description == NULL && tl_name_suggests_trace(english_name))
        return tl_fail(error, TL_ERROR_FORMAT,
                       N_("%s is not a trace, or its start is damaged: it begins like no format that Tracelark reads"),
                       name);
    if (content->description == NULL)
        return tl_fail(error, TL_ERROR_FORMAT,
                       N_("%s is not a trace that Tracelark reads (ETL, NetTrace, perf.data, .tlark or .gcdump), nor a "
                          "log of IIS, PerfMon or the event log"),
                       name);
    g_autofree char *description = tl_phrase_new("%s", content->description);
    g_autofree char *advice = content->advice != NULL ? tl_phrase_new("%s", content->advice) : NULL;
    if (content->kind == TL_CONTENT_OTHER)
        return tl_fail(error, TL_ERROR_FORMAT, N_("%s is %s, not a trace"), name, description);
    if (content->advice != NULL)
        return tl_fail(error, TL_ERROR_UNSUPPORTED, N_("%s is %s, which Tracelark does not read. %s"), name,
                       description, advice);
    return tl_fail(error, TL_ERROR_UNSUPPORTED, N_("%s is %s, which Tracelark does not read"), name, description);
}

gboolean tl_name_suggests_trace(const char *name)
{
    const char *pattern =
        "(\\.(etl|evtx|blg|gcdump|nettrace|netperf|tlark|diagsession)|perf\\.data)(\\.(zip|gz|zst|xz|bz2))?$";
    return g_regex_match_simple(pattern, name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

gboolean tl_name_is_companion(const char *name, const char *other)
{
    gsize stem = strlen(name) - MIN(strlen(name), strlen(".etl"));
    return g_ascii_strcasecmp(name + stem, ".etl") == 0 && strncmp(name, other, stem) == 0 &&
           g_regex_match_simple("^" COMPANION_END, other + stem, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

char *tl_name_dup_main(const char *name)
{
    g_autoptr(GRegex) end = g_regex_new(COMPANION_END, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace(end, name, -1, 0, "\\2", 0, NULL);
}
