#include "import/perf/tracepoint.h"

#include "base/text.h"
#include "import/perf/records.h"
#include "model/layout.h"

#include <event-parse.h>

#define MAX_FORMAT_SIZE (1 << 18)
#define MAX_FIELDS 512
#define COMMON_HEADER_SIZE 8
#define COMMON_FLAGS_OFFSET 2
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40
#define MAX_PADDING 11 /* up to 7 bytes that end the kernel's struct, and 4 that align the record */

typedef enum {
    PLACE_FIXED,
    PLACE_REST,     /* a flexible array, up to the end */
    PLACE_ABSOLUTE, /* __data_loc */
    PLACE_RELATIVE, /* __rel_loc */
} Place;

typedef struct {
    Place place;
    guint32 offset;
    guint32 size;
    guint32 unit; /* bytes of an element */
    gboolean is_text;
} Field;

struct TlPerfTracepoint {
    guint32 id;
    char *system;
    char *name;
    GArray *fields;   /* Field */
    GPtrArray *names; /* of the fields, but for the last, which is common_flags */
    GString *maps_text;
    GString *fields_text;
};

static gboolean is_integer_size(guint size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static Field describe_field(const struct tep_format_field *from)
{
    Field field = {PLACE_FIXED, (guint32)from->offset, (guint32)from->size, (guint32)from->size, FALSE};
    if (from->flags & TEP_FIELD_IS_DYNAMIC)
        field.place = from->flags & TEP_FIELD_IS_RELATIVE ? PLACE_RELATIVE : PLACE_ABSOLUTE;
    else if (from->size == 0)
        field.place = PLACE_REST;
    if (from->flags & TEP_FIELD_IS_ARRAY || field.place != PLACE_FIXED)
        field.unit = from->elementsize;
    if (!is_integer_size(field.unit) || (field.place == PLACE_FIXED && field.size % field.unit != 0))
        field.unit = 1;
    /* The library takes arrays of u8 for strings too, but those hold addresses and the like. */
    field.is_text = (from->flags & TEP_FIELD_IS_STRING || field.place == PLACE_REST) && field.unit == 1 &&
                    strstr(from->type, "char") != NULL && strstr(from->type, "unsigned") == NULL;
    return field;
}

/* Adds a map if the print format gives names to the field's values, as in
 * __print_symbolic(REC->vec, { 0, "HI" }, { 1, "TIMER" }). */
static gboolean add_map(TlPerfTracepoint *tracepoint, const char *name, const char *print_format)
{
    if (strstr(print_format, "__print_") == NULL)
        return FALSE;
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf(
        "__print_(symbolic|flags)\\(REC->%s(?: &[^{,]*+)?,[^{]{0,8}+((?:\\{[^{}]*+\\}[, ]*+)++)", escaped);
    g_autoptr(GRegex) call = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    if (call == NULL || !g_regex_match(call, print_format, 0, &found))
        return FALSE;

    g_autofree char *kind = g_match_info_fetch(found, 1);
    g_autofree char *list = g_match_info_fetch(found, 2);
    g_autoptr(GRegex) entry =
        g_regex_new("\\{ *(0x[0-9a-fA-F]{1,16}|[0-9]{1,18})[UL]*, *\"([^\"]+)\" *\\}", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(entry, list, 0, &match))
        return FALSE;
    g_string_append_printf(tracepoint->maps_text, "%s Names%u", g_str_equal(kind, "flags") ? "bits" : "map",
                           tracepoint->fields->len);
    guint64 highest = 0;
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *value = g_match_info_fetch(match, 1);
        g_autofree char *label = g_match_info_fetch(match, 2);
        g_string_append_printf(tracepoint->maps_text, " %" G_GUINT64_FORMAT "=", g_ascii_strtoull(value, NULL, 0));
        tl_layout_append_word(tracepoint->maps_text, label);
        highest = MAX(highest, g_ascii_strtoull(value, NULL, 0));
    }
    /* sched_switch prints these two by conditions outside its list: runnable, and the next bit for preempted. */
    if (g_str_equal(name, "prev_state") && strstr(print_format, "\"+\"") != NULL)
        g_string_append_printf(tracepoint->maps_text, " 0=R %" G_GUINT64_FORMAT "=R+", highest << 1);
    g_string_append_c(tracepoint->maps_text, '\n');
    return TRUE;
}

static void add_field(TlPerfTracepoint *tracepoint, const struct tep_format_field *from, const char *print_format)
{
    Field field = describe_field(from);
    g_autofree char *name = g_utf8_make_valid(from->name, -1);
    GString *text = tracepoint->fields_text;
    char sign = from->flags & TEP_FIELD_IS_SIGNED ? 'i' : 'u';

    g_string_append_c(text, ' ');
    tl_layout_append_word(text, name);
    if (field.is_text)
        g_string_append(text, ":astr");
    else if (field.place != PLACE_FIXED && field.unit == 1)
        g_string_append(text, ":bin16");
    else if (field.place != PLACE_FIXED)
        g_string_append_printf(text, ":%c%u[=u16]", sign, field.unit * 8);
    else if (field.size != field.unit && field.unit == 1)
        g_string_append_printf(text, ":bin(%u)", field.size);
    else if (field.size != field.unit)
        g_string_append_printf(text, ":%c%u[%u]", sign, field.unit * 8, field.size / field.unit);
    else if (from->flags & TEP_FIELD_IS_POINTER)
        g_string_append(text, field.size == 8   ? ":ptr"
                              : field.size == 4 ? ":u32/hex"
                              : field.size == 2 ? ":u16"
                                                : ":u8");
    else if (add_map(tracepoint, name, print_format))
        g_string_append_printf(text, ":%c%u@Names%u", sign, field.unit * 8, tracepoint->fields->len);
    else
        g_string_append_printf(text, ":%c%u", sign, field.unit * 8);
    g_array_append_val(tracepoint->fields, field);
    g_ptr_array_add(tracepoint->names, g_steal_pointer(&name));
}

static gboolean is_valid(const struct tep_event *event)
{
    for (const struct tep_format_field *field = event->format.fields; field != NULL; field = field->next) {
        if (field->name == NULL || field->type == NULL || (guint)field->offset > TL_PERF_MAX_RECORD ||
            (guint)field->size > TL_PERF_MAX_RECORD)
            return FALSE;
    }
    return event->name != NULL && event->id >= 0 && event->format.nr_fields <= MAX_FIELDS;
}

static TlPerfTracepoint *translate(const struct tep_event *event, const char *system, const char *print_format)
{
    TlPerfTracepoint *tracepoint = g_new0(TlPerfTracepoint, 1);
    tracepoint->id = (guint32)event->id;
    tracepoint->system = g_utf8_make_valid(system, -1);
    tracepoint->name = g_utf8_make_valid(event->name, -1);
    tracepoint->fields = g_array_new(FALSE, FALSE, sizeof(Field));
    tracepoint->names = g_ptr_array_new_with_free_func(g_free);
    tracepoint->maps_text = g_string_new(NULL);
    tracepoint->fields_text = g_string_new(NULL);
    for (const struct tep_format_field *field = event->format.fields; field != NULL; field = field->next)
        add_field(tracepoint, field, print_format);

    /* Of the common header, only this is not in the sample already: it tells whether an interrupt was being served. */
    Field flags = {PLACE_FIXED, COMMON_FLAGS_OFFSET, 1, 1, FALSE};
    g_array_append_val(tracepoint->fields, flags);
    g_string_append(tracepoint->fields_text, " common_flags:u8/hex");
    return tracepoint;
}

/* libtraceevent trusts its input: it evaluates print formats, and some faulty field lines crash it. So it is only
 * given what has the shape that the kernel writes. */
static gboolean has_kernel_shape(const char *declarations)
{
    return g_str_is_ascii(declarations) &&
           g_regex_match_simple("\\Aname: [\\w-]+\\nID: \\d{1,9}\\nformat:\\n"
                                "(?:\\tfield:(?:__(?:data|rel)_loc (?:\\w++ )*+\\w++\\[\\] |(?:\\w++[ *]++)++)"
                                "\\w++(?:\\[[\\w +*/()<>-]*+\\])*+;"
                                "\\toffset:\\d{1,5};\\tsize:\\d{1,5};(?:\\tsigned:[01];)?\\n\\n?)++\\n?\\z",
                                declarations, G_REGEX_RAW, 0);
}

TlPerfTracepoint *tl_perf_tracepoint_new(const char *system, const char *text, gsize size, guint long_size)
{
    static GMutex parser_lock; /* the library's tokenizer is global */

    g_autofree char *declarations = tl_text_dup_8bit((const guint8 *)text, MIN(size, MAX_FORMAT_SIZE));
    char *print_format = strstr(declarations, "\nprint fmt:");
    if (print_format == NULL)
        return NULL;
    print_format[1] = '\0';
    print_format += 2;
    if (!has_kernel_shape(declarations))
        return NULL;
    g_autofree char *safe = g_strconcat(declarations, "print fmt: \"\"\n", NULL);

    struct tep_handle *parser = tep_alloc();
    struct tep_event *event = NULL;
    TlPerfTracepoint *tracepoint = NULL;
    if (parser == NULL)
        return NULL;
    g_mutex_lock(&parser_lock);
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(parser, (int)long_size);
    if (tep_parse_format(parser, &event, safe, strlen(safe), "any") == 0 && event != NULL && is_valid(event))
        tracepoint = translate(event, system, print_format);
    g_mutex_unlock(&parser_lock);
    tep_free(parser);
    return tracepoint;
}

void tl_perf_tracepoint_free(TlPerfTracepoint *tracepoint)
{
    g_free(tracepoint->system);
    g_free(tracepoint->name);
    g_array_unref(tracepoint->fields);
    g_ptr_array_unref(tracepoint->names);
    g_string_free(tracepoint->maps_text, TRUE);
    g_string_free(tracepoint->fields_text, TRUE);
    g_free(tracepoint);
}

guint32 tl_perf_tracepoint_get_id(const TlPerfTracepoint *tracepoint)
{
    return tracepoint->id;
}

const char *tl_perf_tracepoint_get_system(const TlPerfTracepoint *tracepoint)
{
    return tracepoint->system;
}

const char *tl_perf_tracepoint_get_name(const TlPerfTracepoint *tracepoint)
{
    return tracepoint->name;
}

const char *tl_perf_tracepoint_get_maps(const TlPerfTracepoint *tracepoint)
{
    return tracepoint->maps_text->str;
}

const char *tl_perf_tracepoint_get_fields(const TlPerfTracepoint *tracepoint)
{
    return tracepoint->fields_text->str;
}

static TlCursor locate(const Field *field, TlCursor raw)
{
    TlCursor at = raw;
    tl_cursor_take(&at, field->offset);
    if (field->place == PLACE_FIXED)
        return tl_cursor_sub(&at, field->size);
    if (field->place == PLACE_REST)
        return at;
    guint16 offset = tl_cursor_u16(&at);
    guint16 size = tl_cursor_u16(&at);
    if (field->place == PLACE_ABSOLUTE && !at.failed)
        at = raw;
    tl_cursor_take(&at, offset);
    return tl_cursor_sub(&at, size);
}

TlCursor tl_perf_tracepoint_find_field(const TlPerfTracepoint *tracepoint, const char *name, TlCursor raw)
{
    guint index;
    if (!g_ptr_array_find_with_equal_func(tracepoint->names, name, g_str_equal, &index))
        return (TlCursor){.failed = TRUE};
    return locate(&g_array_index(tracepoint->fields, Field, index), raw);
}

gboolean tl_perf_tracepoint_is_in_interrupt(TlCursor raw)
{
    tl_cursor_take(&raw, COMMON_FLAGS_OFFSET);
    return (tl_cursor_u8(&raw) & (FLAG_HARDIRQ | FLAG_SOFTIRQ | FLAG_NMI)) != 0;
}

/* The padding of the kernel's own events may hold stale bytes. That of a program's events is all zeros. */
static gboolean is_padding(const TlPerfTracepoint *tracepoint, TlCursor tail)
{
    static const guint8 zeros[MAX_PADDING];
    gsize size = tl_cursor_left(&tail);
    return size <= MAX_PADDING &&
           (size == 0 || memcmp(tail.at, zeros, size) == 0 || !g_str_has_prefix(tracepoint->system, "user_events"));
}

guint8 *tl_perf_tracepoint_pack(const TlPerfTracepoint *tracepoint, TlCursor raw, guint8 *out, TlCursor *undeclared)
{
    const guint8 *declared_end = raw.at + MIN(tl_cursor_left(&raw), COMMON_HEADER_SIZE);
    const guint8 *limit = out + TL_PERF_MAX_PACKED;
    for (guint i = 0; i < tracepoint->fields->len; i++) {
        const Field *field = &g_array_index(tracepoint->fields, Field, i);
        TlCursor value = locate(field, raw);
        gsize size = tl_cursor_left(&value);
        if (value.failed || size + 2 > (gsize)(limit - out))
            return NULL;
        declared_end = MAX(declared_end, value.end);
        if (field->is_text) {
            size = strnlen((const char *)value.at, size);
        } else if (field->place != PLACE_FIXED) {
            out = tl_perf_put(out, size / field->unit, 2);
            size -= size % field->unit;
        }
        out = tl_perf_put_bytes(out, tl_cursor(value.at, size));
        if (field->is_text)
            *out++ = '\0';
    }
    TlCursor tail = tl_cursor(declared_end, (gsize)(raw.end - declared_end));
    *undeclared = tl_cursor(tail.at, is_padding(tracepoint, tail) ? 0 : tl_cursor_left(&tail));
    return out;
}
