#include "import/perf/features.h"

#include "base/bounds.h"
#include "base/errors.h"

#include <time.h>

#define MISC_BUILD_ID_SIZE (1 << 15)
#define UPDATE_NAME 2
#define TRACING_MAGIC "\x17\x08\x44tracing"

enum {
    BUILD_ID = 2,
    HOSTNAME = 3,
    OSRELEASE = 4,
    VERSION = 5,
    ARCH = 6,
    NRCPUS = 7,
    CPUDESC = 8,
    CPUID = 9,
    TOTAL_MEM = 10,
    CMDLINE = 11,
    EVENT_DESC = 12,
    CLOCK_DATA = 29,
};

static const char *const fact_keys[TL_PERF_N_FEATURES] = {
    [OSRELEASE] = N_("Kernel"), [VERSION] = N_("perf Version"), [ARCH] = N_("Architecture"),    [CPUDESC] = N_("CPU"),
    [CPUID] = N_("CPU ID"),     [TOTAL_MEM] = N_("Memory"),     [CMDLINE] = N_("Command Line"),
};

void tl_perf_features_clear(TlPerfFeatures *features)
{
    for (guint i = 0; i < TL_PERF_N_FEATURES; i++)
        g_clear_pointer(&features->texts[i], g_free);
}

gboolean tl_perf_feature_is_read(guint64 feature)
{
    return (feature >= TL_PERF_FEATURE_TRACING_DATA && feature <= EVENT_DESC) || feature == CLOCK_DATA;
}

/* Bytes after a count of them that is `count_size` bytes wide. */
static TlCursor take_sized(TlCursor *section, guint count_size)
{
    guint64 size = tl_cursor_uint(section, count_size);
    return tl_cursor_sub(section, size);
}

static char *dup_string(TlCursor *section)
{
    TlCursor text = take_sized(section, 4);
    return tl_cursor_dup_astr(&text);
}

static char *dup_command_line(TlCursor *section)
{
    GString *line = g_string_new(NULL);
    for (guint32 left = tl_cursor_u32(section); left > 0 && !section->failed; left--) {
        g_autofree char *word = dup_string(section);
        g_autofree char *quoted = strpbrk(word, " \t\n'\"") != NULL ? g_shell_quote(word) : NULL;
        g_string_append_printf(line, "%s%s", line->len > 0 ? " " : "", quoted != NULL ? quoted : word);
    }
    return g_string_free(line, FALSE);
}

static gboolean read_formats(TlPerfSetup *setup, TlCursor *section, const char *system, guint long_size)
{
    gboolean sound = TRUE;
    for (guint32 left = tl_cursor_u32(section); left > 0 && !section->failed; left--) {
        TlCursor text = take_sized(section, 8);
        sound &=
            tl_perf_setup_add_format(setup, system, (const char *)text.at, tl_cursor_left(&text), long_size) != NULL;
    }
    return sound;
}

/* The head of a trace.dat file, as in trace-cmd.dat(5). */
static gboolean read_tracing_data(TlPerfSetup *setup, TlCursor *section)
{
    gsize size;
    const guint8 *magic = tl_cursor_take(section, strlen(TRACING_MAGIC));
    if (magic == NULL || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
        return FALSE;
    tl_cursor_text(section, 1, &size);
    tl_cursor_take(section, 1);
    guint long_size = tl_cursor_u8(section) == 4 ? 4 : 8;
    tl_cursor_take(section, 4);
    for (guint i = 0; i < 2; i++) { /* header_page and header_event */
        tl_cursor_text(section, 1, &size);
        take_sized(section, 8);
    }
    gboolean sound = read_formats(setup, section, "ftrace", long_size);
    for (guint32 left = tl_cursor_u32(section); left > 0 && !section->failed; left--) {
        g_autofree char *system = tl_cursor_dup_astr(section);
        sound &= read_formats(setup, section, system, long_size);
    }
    return sound;
}

static gboolean read_build_id(TlPerfSetup *setup, const TlPerfRecord *record)
{
    TlCursor body = record->body;
    tl_cursor_take(&body, 4);
    const guint8 *id = tl_cursor_take(&body, 24);
    if (id == NULL)
        return FALSE;
    g_autofree char *path = tl_cursor_dup_astr(&body);
    gsize size = 20;
    if (record->misc & MISC_BUILD_ID_SIZE)
        size = MIN(id[20], 20);
    else if (memcmp(id + 16, "\0\0\0", 4) == 0) /* older recorders pad a shorter id */
        size = 16;
    guint mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (size > 0 && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
        tl_perf_setup_add_build_id(setup, path, tl_cursor(id, size));
    return TRUE;
}

static gboolean read_build_ids(TlPerfSetup *setup, TlCursor *section)
{
    while (tl_cursor_left(section) > 0) {
        TlPerfRecord record = tl_perf_record_read(section);
        if (!read_build_id(setup, &record))
            return FALSE;
    }
    return TRUE;
}

static void read_event_names(TlPerfSetup *setup, TlCursor *section)
{
    guint32 count = tl_cursor_u32(section);
    guint32 attr_size = tl_cursor_u32(section);
    for (guint32 i = 0; i < count && !section->failed; i++) {
        tl_cursor_take(section, attr_size);
        guint64 n_ids = tl_cursor_u32(section);
        TlCursor name = take_sized(section, 4);
        TlCursor ids = tl_cursor_sub(section, n_ids * 8);
        TlPerfAttr *attr = tl_perf_setup_find_id(setup, tl_cursor_u64(&ids));
        attr = attr != NULL ? attr : tl_perf_setup_get_attr(setup, i);
        if (attr != NULL)
            tl_perf_attr_set_name(attr, name);
    }
}

gboolean tl_perf_features_read(TlPerfFeatures *features, TlPerfSetup *setup, guint64 feature, TlCursor section)
{
    g_autofree char *text = NULL;
    if (!tl_perf_feature_is_read(feature) || tl_cursor_left(&section) == 0)
        return TRUE;
    switch (feature) {
    case TL_PERF_FEATURE_TRACING_DATA:
        return read_tracing_data(setup, &section) && !section.failed;
    case BUILD_ID:
        return read_build_ids(setup, &section);
    case NRCPUS:
        features->n_cpus = tl_cursor_u32(&section);
        break;
    case TOTAL_MEM:
        text = g_strdup_printf("%" G_GUINT64_FORMAT " MB", tl_cursor_u64(&section) / 1024);
        break;
    case CMDLINE:
        text = dup_command_line(&section);
        break;
    case EVENT_DESC:
        read_event_names(setup, &section);
        break;
    case CLOCK_DATA:
        tl_cursor_take(&section, 8);
        features->utc = tl_cursor_u64(&section);
        features->clock_at_utc = tl_cursor_u64(&section);
        features->has_date = !section.failed;
        break;
    default:
        text = dup_string(&section);
        break;
    }
    if (text != NULL && text[0] != '\0' && !section.failed) {
        g_free(features->texts[feature]);
        features->texts[feature] = g_steal_pointer(&text);
    }
    return !section.failed;
}

static gboolean read_attr_record(TlPerfSetup *setup, TlCursor body)
{
    TlCursor head = body;
    tl_cursor_take(&head, 4);
    guint32 size = tl_cursor_u32(&head);
    TlCursor stored = tl_cursor_sub(&body, size != 0 ? size : PERF_ATTR_SIZE_VER0);
    const TlPerfAttr *attr = tl_perf_setup_add_attr(setup, stored.at, tl_cursor_left(&stored));
    while (attr != NULL && tl_cursor_left(&body) >= 8)
        tl_perf_setup_add_id(setup, attr, tl_cursor_u64(&body));
    return attr != NULL;
}

gboolean tl_perf_features_read_record(TlPerfFeatures *features, TlPerfSetup *setup, const TlPerfRecord *record)
{
    TlCursor body = record->body;
    if (record->type == TL_PERF_RECORD_ATTR)
        return read_attr_record(setup, body);
    if (record->type == TL_PERF_RECORD_BUILD_ID)
        return read_build_id(setup, record);
    if (record->type == TL_PERF_RECORD_FEATURE) {
        guint64 feature = tl_cursor_u64(&body);
        return tl_perf_features_read(features, setup, feature, body);
    }
    if (record->type == TL_PERF_RECORD_EVENT_UPDATE && tl_cursor_u64(&body) == UPDATE_NAME) {
        TlPerfAttr *attr = tl_perf_setup_find_id(setup, tl_cursor_u64(&body));
        if (attr != NULL)
            tl_perf_attr_set_name(attr, body);
    }
    return TRUE;
}

gint64 tl_perf_features_get_utc(const TlPerfFeatures *features, guint64 time)
{
    guint64 utc = features->utc + (time - features->clock_at_utc);
    return features->has_date && time != 0 && utc < 2 * (guint64)TL_MAX_TIME ? (gint64)utc : TL_NO_TIME;
}

static const char *get_clock_name(gint32 clock)
{
    switch (clock) {
    case -1:
        return "perf";
    case CLOCK_REALTIME:
        return "CLOCK_REALTIME";
    case CLOCK_MONOTONIC:
        return "CLOCK_MONOTONIC";
    case CLOCK_MONOTONIC_RAW:
        return "CLOCK_MONOTONIC_RAW";
    case CLOCK_BOOTTIME:
        return "CLOCK_BOOTTIME";
    case CLOCK_TAI:
        return "CLOCK_TAI";
    default:
        return NULL;
    }
}

void tl_perf_features_describe(const TlPerfFeatures *features, const TlPerfSetup *setup, TlCatalog *catalog,
                               guint32 source)
{
    TlSource *entry = tl_catalog_get_source(catalog, source);
    const char *arch = features->texts[ARCH];
    entry->machine = tl_catalog_intern(catalog, features->texts[HOSTNAME]);
    entry->n_cpus = features->n_cpus <= TL_MAX_CPUS ? features->n_cpus : 0;
    if (arch != NULL)
        entry->pointer_size = strstr(arch, "64") != NULL || g_str_equal(arch, "s390x") ? 8 : 4;

    for (guint i = 0; i < TL_PERF_N_FEATURES; i++) {
        if (fact_keys[i] != NULL && features->texts[i] != NULL)
            tl_catalog_set_property(catalog, source, fact_keys[i], "%s", features->texts[i]);
    }
    const TlPerfAttr *first = tl_perf_setup_get_attr(setup, 0);
    if (first != NULL && get_clock_name(first->clock) != NULL)
        tl_catalog_set_property(catalog, source, N_("Clock"), "%s", get_clock_name(first->clock));
}
