#include "query/filter/text-search.h"

#include "base/search.h"
#include "base/text.h"
#include "model/message.h"
#include "model/value-text.h"
#include "query/events/column-names.h"
#include "query/events/event-column.h"
#include "query/filter/needles.h"
#include "query/filter/regex.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"

typedef enum {
    BY_BYTES,  /* only an event whose bytes hold a needle can match */
    BY_VALUES, /* every event must be decoded */
    BY_COLUMN, /* as the last, and it has a value in `stand_in` */
    BY_NAME,   /* every event matches */
} Method;

struct TlTextSearch {
    TlRegex *regex;
    TlEventColumn *stand_in; /* text that shows as a field and is not stored; may be NULL */
    gboolean inverted;
    gboolean pairs;
    gboolean time;
    TlNeedles needles;
    gboolean in_shown_text; /* whether a needle can reach into a drive letter or a byte spelled in hex, which are not
                               stored */
    gboolean in_hex;        /* whether a needle can lie in the text of bare bytes, */
    gboolean in_hex_number; /* of a number shown in hex, */
    gboolean in_field[TL_FIELD_STRUCT + 1]; /* and of a plain field of each type */
    guint8 *methods;                        /* for each type */
    guint8 *selected;                       /* likewise */
    guint32 *textless_sizes; /* likewise: a payload of this size holds no text. 0 if there is no such size */
    guint8 *threads;         /* whether each one's process matches; NULL if none does */
};

static gboolean may_lie_in_type(const TlNeedles *needles, TlFieldType type)
{
    switch (type) {
    case TL_FIELD_PTR:
        return tl_needles_fit_alphabet(needles, HEX "x");
    case TL_FIELD_BOOL8:
    case TL_FIELD_BOOL32:
        return tl_needles_occur_in(needles, "true false");
    case TL_FIELD_F32:
    case TL_FIELD_F64:
    case TL_FIELD_DECIMAL:
        return tl_needles_fit_alphabet(needles, DIGITS ".-+e") || tl_needles_occur_in(needles, "-Infinity NaN");
    case TL_FIELD_FILETIME:
    case TL_FIELD_SYSTEMTIME:
        return tl_needles_fit_alphabet(needles, HEX "-:.tz");
    case TL_FIELD_SID:
    case TL_FIELD_TOKENSID:
        return tl_needles_fit_alphabet(needles, HEX "s-x");
    case TL_FIELD_BIN:
    case TL_FIELD_BIN16:
    case TL_FIELD_GUID:
    case TL_FIELD_IPV4:
    case TL_FIELD_IPV6:
    case TL_FIELD_SOCKADDR:
        return tl_needles_fit_alphabet(needles, HEX "-.:[]%");
    default:
        return type <= TL_FIELD_PORT && tl_needles_fit_alphabet(needles, DIGITS "-");
    }
}

/* Leaving aside the names of its map. */
static gboolean may_lie_in_field(const TlTextSearch *search, const TlField *field)
{
    return search->in_field[field->type] || field->style > TL_STYLE_HEX ||
           (search->in_hex_number && (field->style == TL_STYLE_HEX || field->map != NULL));
}

static gboolean may_lie_in_map(const TlNeedles *needles, const TlValueMap *map)
{
    for (guint i = 0; i < map->n_entries; i++)
        if (tl_needles_occur_in(needles, map->entries[i].label))
            return TRUE;
    return map->bits && tl_needles_hold(needles, '|');
}

static gboolean is_string(const TlField *field)
{
    return field->type >= TL_FIELD_CHAR8 && field->type <= TL_FIELD_WSTR16;
}

static gboolean may_lie_in_drive(const TlNeedles *needles, TlTrace *trace)
{
    g_autoptr(TlVolumes) volumes = tl_volumes_new(tl_trace_get_catalog(trace));
    for (guint i = 0; i < needles->count; i++)
        if (tl_volumes_may_add_text(volumes, needles->needles[i].text))
            return TRUE;
    return FALSE;
}

/* Whether a needle can come from something other than stored text. */
static gboolean may_lie_in_fields(const TlTextSearch *search, const TlField *fields, guint n_fields,
                                  gboolean in_message)
{
    for (const TlField *field = fields; n_fields-- > 0; field++) {
        if (may_lie_in_field(search, field) || (search->in_shown_text && is_string(field)) ||
            (field->map != NULL && may_lie_in_map(&search->needles, field->map)) ||
            (search->pairs && tl_needles_occur_in(&search->needles, field->name)) ||
            (in_message && (field->count.kind != TL_EXTENT_NONE || field->type == TL_FIELD_STRUCT)) ||
            may_lie_in_fields(search, field->members, field->n_members, in_message))
            return TRUE;
    }
    return FALSE;
}

/* Whether a needle can lie in a template's own words, or reach from them into a value. */
static gboolean may_lie_in_message(const TlNeedles *needles, const TlLayout *layout)
{
    const char *message = layout->message;
    if (layout->kind == TL_KEY_MESSAGE || tl_needles_occur_in(needles, message) || strchr(message, '{') != NULL)
        return TRUE;
    for (const char *at = strchr(message, '%'); at != NULL; at = strchr(at + 1, '%')) {
        const char *after = at + 1 + strspn(at + 1, DIGITS);
        if (after == at + 1 || *after == '!' || *after == '%' || tl_needles_hold(needles, '%') ||
            (at > message && tl_needles_hold(needles, at[-1])) || (*after != '\0' && tl_needles_hold(needles, *after)))
            return TRUE;
    }
    return FALSE;
}

static Method choose_method(const TlTextSearch *search, const TlType *type)
{
    const TlLayout *layout = type->layout;
    if (tl_regex_match(search->regex, type->name, -1))
        return BY_NAME;
    /* Any event may end in bytes that no field covers. */
    if (search->in_hex || search->time || (search->pairs && tl_needles_occur_in(&search->needles, TL_REST_FIELD_NAME)))
        return BY_VALUES;
    if (layout != NULL && (may_lie_in_fields(search, layout->fields, layout->n_fields, layout->message != NULL) ||
                           (layout->message != NULL && may_lie_in_message(&search->needles, layout))))
        return BY_VALUES;
    return BY_BYTES;
}

/* Fields of a fixed size are never strings. */
static guint32 get_textless_size(const TlType *type)
{
    guint32 total = 0;
    for (guint i = 0; type->layout != NULL && i < type->layout->n_fields; i++) {
        guint32 size = tl_field_get_fixed_size(&type->layout->fields[i], type->stored->pointer_size);
        if (size == 0)
            return 0;
        total += size;
    }
    return total;
}

static guint8 *match_threads(TlRegex *regex, const TlCatalog *catalog)
{
    g_autofree guint8 *processes = g_malloc0(catalog->processes->len);
    g_autoptr(GString) label = g_string_new(NULL);
    gboolean any = FALSE;
    for (guint i = 1; i < catalog->processes->len; i++) {
        tl_process_append_label(g_string_truncate(label, 0), tl_catalog_get_process(catalog, i));
        processes[i] = (guint8)tl_regex_match(regex, label->str, (gssize)label->len);
        any |= processes[i];
    }
    guint8 *threads = any ? g_malloc(catalog->threads->len) : NULL;
    for (guint i = 0; any && i < catalog->threads->len; i++)
        threads[i] = processes[tl_catalog_get_thread(catalog, i)->process];
    return threads;
}

static void add_stand_in(TlTextSearch *search, TlTrace *trace, const guint8 *types)
{
    const TlComputedColumn *const *each = tl_query_get_extensions(trace)->columns;
    while (*each != NULL && !((*each)->stands_in && (*each)->automatic && !(*each)->numeric &&
                              tl_column_names_applies(*each, trace, types)))
        each++;
    if (*each == NULL)
        return;
    search->stand_in = tl_event_column_find(trace, (*each)->name, types, NULL);
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++)
        if (search->methods[type] != BY_NAME && (*each)->applies(trace, type))
            search->methods[type] = BY_COLUMN;
}

TlTextSearch *tl_text_search_new(TlTrace *trace, const guint8 *types, const TlInput *input, GError **error)
{
    gboolean inverted = input->text[0] == '!';
    const char *pattern = input->text + (inverted ? 1 : 0);
    TlRegex *regex = tl_regex_new_within(pattern, input, inverted ? 1 : 0, error);
    if (regex == NULL)
        return NULL;

    TlTextSearch *search = g_new0(TlTextSearch, 1);
    search->regex = regex;
    search->inverted = inverted;
    search->pairs = strchr(pattern, '=') != NULL;
    search->time = g_regex_match_simple("^\\^?\\d+\\\\?\\.\\d+\\$?$", pattern, 0, 0);
    tl_needles_init(&search->needles, tl_regex_get_source(regex), search->pairs);
    search->in_shown_text =
        may_lie_in_drive(&search->needles, trace) || strcasestr(pattern, TL_TEXT_ESCAPE_PREFIX) != NULL;
    search->in_hex = tl_needles_fit_alphabet(&search->needles, HEX);
    search->in_hex_number = tl_needles_fit_alphabet(&search->needles, HEX "x");
    for (guint type = 0; type < G_N_ELEMENTS(search->in_field); type++)
        search->in_field[type] = may_lie_in_type(&search->needles, type);

    search->methods = g_malloc(tl_trace_get_n_types(trace));
    search->selected = g_memdup2(types, tl_trace_get_n_types(trace));
    search->textless_sizes = g_new(guint32, tl_trace_get_n_types(trace));
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        search->methods[type] = choose_method(search, tl_trace_get_type(trace, type));
        search->textless_sizes[type] = get_textless_size(tl_trace_get_type(trace, type));
    }
    search->threads = match_threads(regex, tl_trace_get_catalog(trace));
    add_stand_in(search, trace, types);
    return search;
}

gboolean tl_text_search_prepare(TlTextSearch *search, const TlTask *task, GError **error)
{
    return search == NULL || search->stand_in == NULL || tl_event_column_prepare(search->stand_in, task, error);
}

gboolean tl_text_search_has_computed_column(const TlTextSearch *search)
{
    return search != NULL && search->stand_in != NULL;
}

void tl_text_search_free(TlTextSearch *search)
{
    if (search == NULL)
        return;
    tl_regex_free(search->regex);
    tl_event_column_free(search->stand_in);
    tl_needles_clear(&search->needles);
    g_free(search->methods);
    g_free(search->selected);
    g_free(search->textless_sizes);
    g_free(search->threads);
    g_free(search);
}

gboolean tl_text_search_check(const TlTextSearch *search, GError **error)
{
    return search == NULL || tl_regex_check(search->regex, error);
}

/* Tests the text and empties it. */
static inline gboolean match_and_clear(const TlTextSearch *search, GString *text)
{
    gboolean found = tl_regex_match(search->regex, text->str, (gssize)text->len);
    text->len = 0;
    return found;
}

static gboolean match_string(const GString *string, gpointer regex)
{
    return tl_regex_match(regex, string->str, (gssize)string->len);
}

/* Tests a value as stored and, if it is a path on a device, with its drive letter. Empties the text. */
static gboolean match_value(const TlTextSearch *search, const TlEventReader *reader, const TlValue *value,
                            GString *text)
{
    tl_value_append_text(text, value);
    gboolean found = match_string(text, search->regex);
    if (!found && tl_event_reader_use_drive(reader, text, 0)) {
        found = match_string(text, search->regex);
        if (!found && search->pairs) {
            tl_value_append_pair(g_string_truncate(text, 0), value);
            tl_event_reader_use_drive(reader, text, 0);
            found = match_string(text, search->regex);
        }
    }
    text->len = 0;
    return found;
}

static gboolean match_values(const TlTextSearch *search, TlEventReader *reader, GString *text)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    for (const TlValue *value = record->values; value != tl_record_end(record); value++) {
        gboolean is_text = value->kind == TL_VALUE_TEXT8 || value->kind == TL_VALUE_TEXT16;
        if (value->kind >= TL_VALUE_ARRAY ||
            !(is_text || value->field->map != NULL || may_lie_in_field(search, value->field)))
            continue;
        if (match_value(search, reader, value, text))
            return TRUE;
    }
    if (record->rest_size > 0 && tl_record_find_rest_string(record, text, match_string, search->regex))
        return TRUE;
    if (!search->in_hex || record->rest_size == 0)
        return FALSE;
    tl_text_append_hex(text, record->rest, record->rest_size);
    return match_and_clear(search, text);
}

static gboolean match_event(const TlTextSearch *search, TlEventReader *reader, guint row)
{
    tl_event_reader_set_row(reader, row);
    const TlRecord *record = tl_event_reader_decode(reader);
    GString *text = g_string_truncate(reader->text, 0);
    if (match_values(search, reader, text))
        return TRUE;
    if (record->layout != NULL && tl_record_append_message(text, record) &&
        (match_string(text, search->regex) ||
         (tl_event_reader_use_drive(reader, text, 0) && match_string(text, search->regex))))
        return TRUE;
    text->len = 0;
    if (search->pairs)
        tl_record_append_pairs(text, record);
    else if (search->time)
        tl_time_append_ms(text, reader->block->time[row], 3);
    return text->len > 0 && match_and_clear(search, text);
}

static gboolean match_stand_in_text(const TlTextSearch *search, TlCell cell)
{
    if (cell.kind != TL_CELL_TEXT)
        return FALSE;
    g_autofree char *pair = search->pairs ? g_strdup_printf("%s=\"%s\"", search->stand_in->title, cell.text) : NULL;
    return tl_regex_match(search->regex, cell.text, -1) || (pair != NULL && tl_regex_match(search->regex, pair, -1));
}

static gboolean match_stand_in(const TlTextSearch *search, TlEventReader *reader)
{
    return match_stand_in_text(search, tl_event_column_get(search->stand_in, reader)) ||
           (reader->volumes != NULL &&
            match_stand_in_text(search, tl_event_column_get_stored(search->stand_in, reader)));
}

/* The first offset from `from` on where any needle stands. `found` keeps each one's last place, plus 1. */
static gsize find_needle(const TlNeedles *needles, const TlBlock *block, gsize from, gsize end, gsize *found)
{
    gsize first = G_MAXSIZE;
    for (guint i = 0; i < needles->count; i++) {
        if (found[i] <= from)
            found[i] = tl_needle_find(&needles->needles[i], block->payload, from, end) + 1;
        first = MIN(first, found[i] - 1);
    }
    return first;
}

static gboolean needs_payloads(const TlTextSearch *search, const TlTypeRun *run)
{
    Method method = search->methods[run->type];
    return search->selected[run->type] && method != BY_NAME &&
           (method != BY_BYTES || run->stride == 0 || run->stride != search->textless_sizes[run->type]);
}

/* Flags the rows from `first` to `last` whose payloads hold a needle, among the types that are searched BY_BYTES. */
static void flag_candidates(const TlTextSearch *search, const TlBlock *block, guint first, guint last, guint8 *flags)
{
    for (const TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        gsize at = TL_PARTITION_POINT(run->count, i, run->rows[i] < first);
        gsize n_rows = TL_PARTITION_POINT(run->count, i, run->rows[i] <= last);
        if (search->methods[run->type] != BY_BYTES || !needs_payloads(search, run) || at == n_rows)
            continue;
        const guint32 *rows = run->rows;
        gsize found[TL_MAX_NEEDLES] = {0}, end = block->offset[rows[n_rows - 1]] + block->size[rows[n_rows - 1]];
        for (; at < n_rows; at++) {
            gsize next = find_needle(&search->needles, block, block->offset[rows[at]], end, found);
            while (at < n_rows && next >= block->offset[rows[at]] + block->size[rows[at]])
                at++;
            if (at < n_rows)
                flags[rows[at]] = TRUE;
        }
    }
}

guint tl_text_search_keep(const TlTextSearch *search, TlEventReader *reader, guint16 *rows, guint count)
{
    TlBlockColumns needs = TL_BLOCK_PAYLOAD | (search->threads != NULL ? TL_BLOCK_THREAD : 0) |
                           (search->time ? TL_BLOCK_TIME : 0) |
                           (search->stand_in != NULL ? search->stand_in->needs : 0);
    if (count == 0 || !tl_event_reader_load(reader, reader->index, TL_BLOCK_SIZE))
        return 0;
    const TlBlock *block = reader->block;
    g_autofree guint8 *payloads = g_malloc0(tl_trace_get_n_types(reader->trace));
    gboolean needs_needle = search->threads == NULL && !search->inverted;
    for (const TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        payloads[run->type] = (guint8)needs_payloads(search, run);
        needs_needle &= search->methods[run->type] == BY_BYTES || !search->selected[run->type];
    }
    if (!tl_event_reader_load_types(reader, reader->index, needs, payloads))
        return 0;

    g_autofree guint8 *has_needle = g_new0(guint8, block->n_events);
    flag_candidates(search, block, rows[0], rows[count - 1], has_needle);
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        guint row = rows[i];
        if (needs_needle && !has_needle[row])
            continue;
        Method method = search->methods[block->type[row]];
        gboolean matches = method == BY_NAME || (search->threads != NULL && search->threads[block->thread[row]]);
        if (!matches && method == BY_COLUMN)
            matches = match_event(search, reader, row) || match_stand_in(search, reader);
        else if (!matches && (method == BY_VALUES || has_needle[row]))
            matches = match_event(search, reader, row);
        rows[kept] = (guint16)row;
        kept += matches != search->inverted;
    }
    return kept;
}
