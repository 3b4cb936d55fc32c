#include "analysis/io/io.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/request-column.h"
#include "analysis/schedule/kernel-columns.h"
#include "facts/coverage.h"
#include "facts/walk.h"
#include "model/value-text.h"
#include "query/events/event-table.h"
#include "store/memo-file.h"

#define SECTOR_BYTES 512
#define NO_BYTES (-1)

enum {
    START,
    STOP,
    RETRY,
    REUSE,
    N_KINDS
};

enum {
    KIND,
    OPERATION,
    DEVICE,
    KEY,
    BYTES,
    SECTORS,
    FILE_KEY,
    FILE_OBJECT,
    PATH,
    DURATION_NS,
    TICKS,
    START_TICKS,
    FALLBACK,
    N_MEMBERS
};

enum {
    KIND_DISK,
    KIND_FILE,
    KIND_HARD_FAULT
};

enum {
    OPERATION_READ,
    OPERATION_WRITE,
    OPERATION_FLUSH
};

static const char *const transfer_kinds[] = {
    [KIND_DISK] = "disk", [KIND_FILE] = "file", [KIND_HARD_FAULT] = "hard_fault", NULL};
static const char *const operations[] = {
    [OPERATION_READ] = "read", [OPERATION_WRITE] = "write", [OPERATION_FLUSH] = "flush", NULL};
static const char *const kinds[N_KINDS] = {
    [START] = "io.start", [STOP] = "io.stop", [RETRY] = "io.retry", [REUSE] = "io.reuse"};
static const TlFactMember members[N_MEMBERS] = {
    [KIND] = {"kind", transfer_kinds},
    [OPERATION] = {"operation", operations},
    [DEVICE] = {"device"},
    [KEY] = {"key"},
    [BYTES] = {"bytes"},
    [SECTORS] = {"sectors"},
    [FILE_KEY] = {"file"},
    [FILE_OBJECT] = {"object"},
    [PATH] = {"path"},
    [DURATION_NS] = {"duration_ns"},
    [TICKS] = {"ticks"},
    [START_TICKS] = {"start_ticks"},
    [FALLBACK] = {"fallback"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

enum {
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_KIND,
    COLUMN_OPERATION,
    COLUMN_PATH,
    COLUMN_BYTES,
    COLUMN_MISSING,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_START] = {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_DURATION] = {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    [COLUMN_KIND] = {"kind", N_("Kind"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_OPERATION] = {"operation", N_("Operation"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_PATH] = {"path", N_("Path"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_BYTES] = {"bytes", N_("Bytes"), TL_CELL_INTEGER, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    [COLUMN_MISSING] = {"missing", N_("Missing"), TL_CELL_TEXT},
    TL_EVENT_OWNER_COLUMNS,
};

typedef struct {
    TlEventRow row;
    gint64 duration;    /* or TL_NO_TIME */
    gint64 bytes;       /* or NO_BYTES */
    const char *path;   /* or NULL */
    guint64 name_event; /* the position of another event that gave the path, or TL_NO_EVENT */
    guint8 kind;
    guint8 operation;
    guint8 lacks_start : 1;
    guint8 lacks_stop : 1;
} Transfer;

typedef struct {
    TlLongArray *rows; /* Transfer */
    GStringChunk *paths;
} Transfers;

typedef struct {
    TlTrace *trace;
    const TlCatalog *catalog;
    Transfers *transfers;
    TlPairer *pairer; /* a pair's data is the index of its transfer */
    const TlKernelFiles *names;
    const TlVolumes *volumes;
    GString *text;
    gboolean has_losses;
} Builder;

static Transfer *get_transfer(const Builder *builder, gsize index)
{
    return tl_event_rows_get(builder->transfers->rows, index);
}

static TlPairKey get_key(const Builder *builder, const TlFact *fact)
{
    guint64 kind = tl_fact_get_uint(fact, KIND, KIND_DISK);
    guint64 key = tl_pair_key_add(kind, tl_catalog_get_source(builder->catalog, fact->event->source)->host);
    key = tl_pair_key_add(key, tl_fact_get_uint(fact, DEVICE, 0));
    /* Several requests for one sector of a device may be under way. */
    return (TlPairKey){.key = tl_pair_key_add(key, tl_fact_get_uint(fact, KEY, fact->event->thread)),
                       .is_exclusive = tl_fact_get(fact, DEVICE) == NULL};
}

static void read_size(Transfer *transfer, const TlFact *fact)
{
    const TlValue *bytes = tl_fact_get(fact, BYTES), *sectors = tl_fact_get(fact, SECTORS);
    if (transfer->operation == OPERATION_FLUSH)
        return;
    if (bytes != NULL)
        transfer->bytes = MAX((gint64)tl_value_get_uint(bytes, 0), 0);
    else if (sectors != NULL && transfer->bytes == NO_BYTES)
        transfer->bytes = (gint64)(guint32)tl_value_get_uint(sectors, 0) * SECTOR_BYTES;
}

static void read_path(Builder *builder, Transfer *transfer, const TlFact *fact)
{
    const TlEvent *event = fact->event;
    guint32 host = tl_catalog_get_source(builder->catalog, event->source)->host;
    GString *text = g_string_truncate(builder->text, 0);
    if (tl_fact_get(fact, PATH) != NULL)
        tl_value_append_text(text, tl_fact_get(fact, PATH));
    for (guint member = FILE_KEY; member <= FILE_OBJECT && text->len == 0; member++) {
        guint64 key = tl_fact_get_uint(fact, member, 0);
        const char *name =
            key != 0 ? tl_kernel_files_find(builder->names, host, key, event->time, &transfer->name_event) : NULL;
        if (name != NULL)
            tl_volumes_use_drive(builder->volumes, event->source, g_string_assign(text, name), 0);
    }
    if (text->len > 0)
        transfer->path = g_string_chunk_insert_const(builder->transfers->paths, text->str);
}

static gsize add_transfer(Builder *builder, const TlFact *fact, guint64 position)
{
    Transfer transfer = {
        .row = tl_event_row_new(builder->trace, fact->event, position),
        .duration = TL_NO_TIME,
        .bytes = NO_BYTES,
        .name_event = TL_NO_EVENT,
        .kind = (guint8)tl_fact_get_uint(fact, KIND, KIND_DISK),
        .operation = (guint8)tl_fact_get_uint(fact, OPERATION, OPERATION_READ),
        .lacks_stop = fact->kind == START,
    };
    read_size(&transfer, fact);
    read_path(builder, &transfer, fact);
    if (transfer.kind == KIND_FILE)
        transfer.row.source_rank =
            tl_fact_get_uint(fact, FALLBACK, 0) ? TL_ROW_FALLBACK_SOURCE : TL_ROW_PREFERRED_SOURCE;
    return tl_long_array_append(builder->transfers->rows, &transfer);
}

/* The duration that a completion itself tells, or TL_NO_TIME. */
static gint64 read_duration(const Builder *builder, const TlFact *fact)
{
    gint64 ns = (gint64)tl_fact_get_uint(fact, DURATION_NS, G_MAXUINT64);
    return ns >= 0
               ? ns
               : tl_elapsed_from_ticks(tl_catalog_get_source(builder->catalog, fact->event->source), fact->event->time,
                                       tl_fact_get(fact, TICKS), tl_fact_get_uint(fact, START_TICKS, 0));
}

/* Whether the trace may lack the stop of this pair and the start of another. */
static gboolean may_be_mispaired(const Builder *builder, const TlPair *pair, guint32 source)
{
    if (!builder->has_losses)
        return FALSE;
    TlCoverage coverage = tl_coverage_of_machine(builder->trace, source);
    return tl_coverage_has_inner_gap(&coverage, (TlStretch){pair->start.time, pair->stop.time});
}

static void stop_transfer(Builder *builder, const TlFact *fact, TlPair *pair, guint64 position)
{
    const TlEvent *event = fact->event;
    gint64 duration = read_duration(builder, fact);
    if (pair != NULL) {
        Transfer *transfer = get_transfer(builder, pair->data[0]);
        tl_pairer_end(builder->pairer, pair, tl_pair_event(event, position));
        transfer->lacks_stop = FALSE;
        transfer->duration = duration != TL_NO_TIME || may_be_mispaired(builder, pair, event->source)
                                 ? duration
                                 : event->time - pair->start.time;
        read_size(transfer, fact);
        read_path(builder, transfer, fact);
        tl_event_rows_end(builder->transfers->rows, pair->data[0], event, position);
    } else if (tl_fact_get(fact, OPERATION) != NULL) {
        Transfer *transfer = get_transfer(builder, add_transfer(builder, fact, position));
        gint64 start = 0;
        transfer->lacks_start = duration == TL_NO_TIME || __builtin_sub_overflow(event->time, duration, &start);
        if (!transfer->lacks_start) {
            transfer->duration = duration;
            transfer->row.span.start = start;
        }
    }
}

static void add_fact(Builder *builder, const TlFact *fact, guint64 position)
{
    TlPairKey key = get_key(builder, fact);
    if (fact->kind == START) {
        gsize index = add_transfer(builder, fact, position);
        tl_pairer_start(builder->pairer, &key, tl_pair_event(fact->event, position), 0)->data[0] = index;
        return;
    }
    gboolean stands_alone = tl_fact_get(fact, OPERATION) != NULL && tl_fact_get(fact, KEY) == NULL;
    TlPair *pair = stands_alone ? NULL : tl_pairer_match(builder->pairer, &key);
    if (fact->kind == STOP) {
        stop_transfer(builder, fact, pair, position);
    } else if (pair != NULL) {
        get_transfer(builder, pair->data[0])->row.is_hidden |= fact->kind == RETRY;
        tl_pairer_abandon(builder->pairer, pair);
    }
}

static void free_transfers(gpointer data)
{
    Transfers *transfers = data;
    tl_event_rows_free(transfers->rows);
    g_string_chunk_free(transfers->paths);
    g_free(transfers);
}

static Transfers *transfers_new(void)
{
    return g_memdup2(&(Transfers){tl_event_rows_new(sizeof(Transfer)), g_string_chunk_new(4096)}, sizeof(Transfers));
}

static gpointer transfer_rows(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    Transfers *transfers = result != NULL ? result : transfers_new();
    tl_memo_file_long_array(file, transfers->rows, TL_TEXT_MEMBERS(offsetof(Transfer, path)));
    return transfers;
}

static gpointer find_transfers(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlKernelFiles *names = tl_kernel_files_get(trace, task, error);
    if (names == NULL)
        return NULL;
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    g_autoptr(TlVolumes) volumes = tl_volumes_new(catalog);
    g_autoptr(GString) text = g_string_new(NULL);
    TlCoverage coverage = tl_coverage_of_trace(trace);
    Transfers *transfers = transfers_new();
    Builder builder = {trace, catalog, transfers, pairer,
                       names, volumes, text,      tl_coverage_get_losses(&coverage)->len > 0};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        add_fact(&builder, fact, tl_fact_walk_get_position(walk));
    if (!tl_event_rows_hide_fallbacks(transfers->rows, task, error))
        g_clear_pointer(&transfers, free_transfers);
    return transfers;
}

static const TlLongArray *get_transfers(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_transfers, free_transfers, "io", transfer_rows};
    const Transfers *transfers = tl_trace_get_memo(trace, &memo, task, error);
    return transfers != NULL ? transfers->rows : NULL;
}

static TlCell get_cell(gconstpointer row, guint column, GString *text)
{
    const Transfer *transfer = row;
    switch (column) {
    case COLUMN_START:
        return tl_cell_ms(transfer->lacks_start ? TL_NO_TIME : transfer->row.span.start);
    case COLUMN_DURATION:
        return tl_cell_ms(transfer->duration);
    case COLUMN_KIND:
        return tl_cell_text(transfer_kinds[transfer->kind]);
    case COLUMN_OPERATION:
        return tl_cell_text(operations[transfer->operation]);
    case COLUMN_PATH:
        return tl_cell_text(transfer->path);
    case COLUMN_BYTES:
        return transfer->bytes != NO_BYTES ? tl_cell_integer(transfer->bytes) : tl_cell_null();
    default:
        return tl_cell_text(tl_missing_get_word(transfer->lacks_start, transfer->lacks_stop));
    }
}

static gboolean find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error)
{
    if (!tl_table_is_available(&tl_io_table, trace))
        return TRUE;
    const TlLongArray *rows = get_transfers(trace, task, error);
    if (rows == NULL)
        return FALSE;
    tl_slice_context_add_rows(rows, range, positions);
    g_auto(TlIdMap) added = {0};
    for (gsize i = 0; i < rows->len; i++) {
        if (!tl_event_rows_step(rows, i, task, error))
            return FALSE;
        const Transfer *transfer = tl_event_rows_get(rows, i);
        if (transfer->name_event == TL_NO_EVENT || transfer->row.span.end < range.start ||
            transfer->row.span.start > range.end || tl_id_map_get(&added, transfer->name_event + 1) != 0)
            continue;
        tl_id_map_set(&added, transfer->name_event + 1, TRUE);
        g_array_append_val(positions, transfer->name_event);
    }
    return TRUE;
}

static gboolean has_only_fallbacks_for_files(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    gboolean has_fallback = FALSE;
    TlFact fact;
    for (guint32 type = 0; type < tl_trace_get_catalog(trace)->types->len; type++) {
        if (!tl_binder_match_type(binder, type, &fact))
            continue;
        if (tl_fact_get_field(&fact, PATH) != NULL)
            return FALSE;
        has_fallback |= tl_fact_get_uint(&fact, FALLBACK, 0) != 0;
    }
    return has_fallback;
}

static void explain_io(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    if (has_only_fallbacks_for_files(trace))
        g_ptr_array_add(notes, g_strdup(_("System calls do not say what a descriptor is, so these rows have no paths, "
                                          "and include pipes and sockets. --profile=io records files with paths")));
}

static const TlEventTable events = {
    .computed = TL_COMPUTED_COLUMNS(), .get_rows = get_transfers, .get_cell = get_cell, .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_io_table = {
    .name = "io",
    .title = N_("Disk and File I/O"),
    .rows_title = N_("Operations"),
    .summary = N_("List the reads, writes and flushes of disks and files, and hard page faults"),
    .description = N_("--group-by 'kind path' --measure bytes --sort=-sum gives the busiest files. One read by a "
                      "program may be a row of each kind, so add up only rows of one kind."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .row_kinds = TL_KIND(START) | TL_KIND(STOP),
    .no_rows = N_("This trace has no disk or file I/O"),
    .events = &events,
    .explain = explain_io,
    .find_context = find_context,
    .stacks = {.title = N_("Disk and File I/O Stacks"), .leaf = "kind path", .weight = "duration_ms"},
    .group_by = "kind path",
    .measure = "duration_ms",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
