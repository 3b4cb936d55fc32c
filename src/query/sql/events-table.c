/* The `events` table. Conditions on the type and the time only narrow what is read: SQLite tests them again. */
#include "query/sql/modules.h"

#include "base/bounds.h"
#include "model/message.h"
#include "model/value-text.h"

#include <math.h>

typedef enum {
    POSITION,
    TIME_MS,
    CLOCK_UTC,
    NAME,
    PROVIDER,
    GUID,
    ID,
    OPCODE,
    PID,
    TID,
    CPU,
    PROCESS,
    SAMPLE,
    ACTIVITY,
    RELATED_ACTIVITY,
    MACHINE,
    FILE_NAME,
    FIELDS,
    MESSAGE,
    N_FIXED,
} Column;

static const struct {
    const char *declaration;
    TlBlockColumns needs;
} fixed[N_FIXED] = {
    {"position INTEGER"},
    {"time_ms REAL", TL_BLOCK_TIME},
    {"time_utc TEXT", TL_BLOCK_TIME | TL_BLOCK_SOURCE},
    {"name TEXT"},
    {"provider TEXT"},
    {"guid TEXT"},
    {"id INTEGER"},
    {"opcode INTEGER"},
    {"pid INTEGER", TL_BLOCK_THREAD},
    {"tid INTEGER", TL_BLOCK_THREAD},
    {"cpu INTEGER", TL_BLOCK_CPU},
    {"process TEXT", TL_BLOCK_THREAD},
    {"sample INTEGER"},
    {"activity TEXT", TL_BLOCK_ACTIVITY},
    {"related_activity TEXT", TL_BLOCK_ACTIVITY},
    {"machine TEXT", TL_BLOCK_SOURCE},
    {"file TEXT", TL_BLOCK_SOURCE},
    {"fields TEXT", TL_BLOCK_PAYLOAD},
    {"message TEXT", TL_BLOCK_PAYLOAD},
};

/* A plan is a letter for each condition, which EXPLAIN QUERY PLAN shows. */
static const struct {
    char letter;
    Column column;
    int operator;
} conditions[] = {
    {'n', NAME, SQLITE_INDEX_CONSTRAINT_EQ},    {'l', NAME, SQLITE_INDEX_CONSTRAINT_LIKE},
    {'g', NAME, SQLITE_INDEX_CONSTRAINT_GLOB},  {'p', PROVIDER, SQLITE_INDEX_CONSTRAINT_EQ},
    {'>', TIME_MS, SQLITE_INDEX_CONSTRAINT_GT}, {'>', TIME_MS, SQLITE_INDEX_CONSTRAINT_GE},
    {'<', TIME_MS, SQLITE_INDEX_CONSTRAINT_LT}, {'<', TIME_MS, SQLITE_INDEX_CONSTRAINT_LE},
    {'=', TIME_MS, SQLITE_INDEX_CONSTRAINT_EQ},
};

typedef struct {
    sqlite3_vtab base;
    TlSqlContext *context;
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    TlSqlContext *context;
    TlEventReader *reader;
    TlBlockColumns needs;
    guint8 *types;
    gint64 start;
    gint64 end;
    guint next_block;
    gboolean holds_block; /* `rows` are those of the reader's block, with `needs` loaded */
    guint16 rows[TL_BLOCK_EVENTS];
    guint n_rows;
    guint at;
    gboolean ended;
} Cursor;

static TlEventColumn *get_named(const TlSqlContext *context, guint column)
{
    return ((TlSqlNamedColumn *)context->named->pdata[column - N_FIXED])->column;
}

static int connect_table(sqlite3 *database, void *data, int argc, const char *const *argv, sqlite3_vtab **vtab,
                         char **message)
{
    TlSqlContext *context = data;
    sqlite3_str *text = sqlite3_str_new(database);
    sqlite3_str_appendall(text, "CREATE TABLE x(");
    for (Column column = 0; column < N_FIXED; column++)
        sqlite3_str_appendf(text, "%s%s", column > 0 ? ", " : "", fixed[column].declaration);
    for (guint i = 0; i < context->named->len; i++)
        sqlite3_str_appendf(text, ", \"%w\" HIDDEN BLOB", ((TlSqlNamedColumn *)context->named->pdata[i])->name);
    sqlite3_str_appendall(text, ")");
    int code = sqlite3_declare_vtab(database, sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
    if (code == SQLITE_OK)
        *vtab = g_memdup2(&(Table){.context = context}, sizeof(Table));
    return code;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
    g_free(vtab);
    return SQLITE_OK;
}

static int plan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    const TlSqlContext *context = ((Table *)vtab)->context;
    g_autoptr(GString) letters = g_string_new(NULL);
    for (int i = 0; i < info->nConstraint; i++) {
        for (guint c = 0; c < G_N_ELEMENTS(conditions); c++) {
            if (info->aConstraint[i].iColumn == (int)conditions[c].column &&
                info->aConstraint[i].op == conditions[c].operator&& tl_sql_can_use(info, i))
                info->aConstraintUsage[i].argvIndex = (int)g_string_append_c(letters, conditions[c].letter)->len;
        }
    }
    for (guint column = 0; column < N_FIXED + context->named->len; column++)
        if ((info->colUsed >> MIN(column, 63) & 1) != 0)
            info->idxNum |= (int)(column < N_FIXED ? fixed[column].needs : get_named(context, column)->needs);
    info->idxStr = sqlite3_mprintf("%s", letters->str);
    info->needToFreeIdxStr = TRUE;
    info->orderByConsumed = info->nOrderBy == 1 && !info->aOrderBy[0].desc &&
                            (info->aOrderBy[0].iColumn == TIME_MS || info->aOrderBy[0].iColumn == POSITION);
    /* A scan is never cheap, so that a join reads the events once and looks the other table up. */
    double n_events = (double)tl_trace_get_n_events(context->trace) + 1e6;
    info->estimatedCost = n_events * (1 + 1.0 / (double)(1 + letters->len));
    info->estimatedRows = (sqlite3_int64)(n_events / (double)(1 + 10 * letters->len));
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **base)
{
    Cursor *cursor = g_new0(Cursor, 1);
    cursor->context = ((Table *)vtab)->context;
    cursor->reader = tl_event_reader_new(cursor->context->trace);
    cursor->types = g_new(guint8, tl_trace_get_n_types(cursor->context->trace) + 1);
    *base = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    tl_event_reader_free(cursor->reader);
    g_free(cursor->types);
    g_free(cursor);
    return SQLITE_OK;
}

static gboolean holds_wanted(const Cursor *cursor, const TlBlockSummary *summary)
{
    for (guint i = 0; i < summary->n_counts; i++)
        if (cursor->types[summary->counts[i].type])
            return TRUE;
    return FALSE;
}

/* Moves to the next block that may hold wanted rows, or to the end. */
static gboolean advance_block(Cursor *cursor)
{
    TlSqlContext *context = cursor->context;
    guint n_blocks = tl_trace_get_n_blocks(context->trace), index = cursor->next_block;
    while (index < n_blocks && tl_trace_get_block(context->trace, index)->start <= cursor->end &&
           !holds_wanted(cursor, tl_trace_get_block(context->trace, index)))
        index++;
    cursor->ended = index == n_blocks || tl_trace_get_block(context->trace, index)->start > cursor->end;
    if (cursor->ended)
        return TRUE;
    cursor->next_block = index + 1;
    if (!cursor->holds_block || cursor->reader->index != index)
        cursor->n_rows = tl_matcher_match_block(context->matcher, cursor->reader, index, cursor->needs, cursor->rows);
    cursor->holds_block = cursor->n_rows > 0;
    cursor->at = 0;
    for (guint high = cursor->n_rows; (cursor->needs & TL_BLOCK_TIME) && cursor->at < high;) {
        guint middle = (cursor->at + high) / 2;
        if (cursor->reader->block->time[cursor->rows[middle]] < cursor->start)
            cursor->at = middle + 1;
        else
            high = middle;
    }
    return tl_task_step(context->task, index, n_blocks, tl_sql_context_get_error(context)) &&
           tl_matcher_check(context->matcher, tl_sql_context_get_error(context));
}

static int next_row(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    const TlBlock *block = cursor->reader->block;
    while (!cursor->ended) {
        while (cursor->at < cursor->n_rows) {
            guint row = cursor->rows[cursor->at++];
            cursor->ended = (cursor->needs & TL_BLOCK_TIME) && block->time[row] > cursor->end;
            if (cursor->ended || cursor->types[block->type[row]]) {
                tl_event_reader_set_row(cursor->reader, row);
                return SQLITE_OK;
            }
        }
        if (!advance_block(cursor))
            return SQLITE_ERROR;
    }
    return SQLITE_OK;
}

static void narrow_types(Cursor *cursor, char letter, const char *text)
{
    for (guint32 i = 0; i < tl_trace_get_n_types(cursor->context->trace); i++) {
        const TlType *type = tl_trace_get_type(cursor->context->trace, i);
        cursor->types[i] &= 0 == (letter == 'l'   ? sqlite3_strlike(text, type->name, 0)
                                  : letter == 'g' ? sqlite3_strglob(text, type->name)
                                                  : strcmp(text, letter == 'p' ? type->provider : type->name));
    }
}

static void narrow_time(Cursor *cursor, char letter, double ms)
{
    double ns = CLAMP(ms * TL_NS_PER_MS, -(double)TL_MAX_TIME, (double)TL_MAX_TIME);
    gint64 slack = 1 + (gint64)(fabs(ns) * 1e-15);
    if (letter != '<')
        cursor->start = MAX(cursor->start, (gint64)ns - slack);
    if (letter != '>')
        cursor->end = MIN(cursor->end, (gint64)ns + slack);
}

static int start_scan(sqlite3_vtab_cursor *base, int needs, const char *letters, int argc, sqlite3_value **argv)
{
    Cursor *cursor = (Cursor *)base;
    const TlSqlContext *context = cursor->context;
    memcpy(cursor->types, tl_matcher_get_types(context->matcher), tl_trace_get_n_types(context->trace));
    cursor->start = tl_matcher_get_start(context->matcher);
    cursor->end = tl_matcher_get_end(context->matcher);
    for (int i = 0; i < argc; i++) {
        int type = sqlite3_value_type(argv[i]);
        if (g_ascii_isalpha(letters[i]) && type == SQLITE_TEXT)
            narrow_types(cursor, letters[i], (const char *)sqlite3_value_text(argv[i]));
        else if (!g_ascii_isalpha(letters[i]) && (type == SQLITE_INTEGER || type == SQLITE_FLOAT))
            narrow_time(cursor, letters[i], sqlite3_value_double(argv[i]));
    }
    cursor->holds_block &= cursor->needs == (TlBlockColumns)needs;
    cursor->needs = (TlBlockColumns)needs;
    cursor->next_block = tl_trace_find_block_at(context->trace, cursor->start);
    return advance_block(cursor) ? next_row(base) : SQLITE_ERROR;
}

static int is_ended(sqlite3_vtab_cursor *base)
{
    return ((Cursor *)base)->ended;
}

static void give_id(sqlite3_context *result, gint64 id)
{
    if (id >= 0)
        sqlite3_result_int64(result, id);
}

static void give_cell(sqlite3_context *result, const TlCell *cell)
{
    gboolean is_pointer = cell->field != NULL && cell->field->type == TL_FIELD_PTR;
    g_autoptr(GString) text = NULL;
    if (cell->kind == TL_CELL_DATE || (is_pointer && cell->kind == TL_CELL_COUNT)) {
        tl_cell_append_plain(text = g_string_new(NULL), cell);
        sqlite3_result_text(result, text->str, (int)text->len, SQLITE_TRANSIENT);
    } else if (cell->kind == TL_CELL_INTEGER) {
        sqlite3_result_int64(result, cell->integer);
    } else if (cell->kind == TL_CELL_COUNT || cell->kind == TL_CELL_BOOLEAN) {
        tl_sql_result_uint(result, cell->count);
    } else if (cell->kind == TL_CELL_REAL) {
        sqlite3_result_double(result, cell->real);
    } else if (cell->kind == TL_CELL_MS) {
        tl_sql_result_ms(result, cell->integer);
    } else if (cell->kind == TL_CELL_TEXT) {
        sqlite3_result_text(result, cell->text, -1, SQLITE_TRANSIENT);
    }
}

/* The columns whose text is made on demand. Nothing is appended for NULL. */
static void append_text(GString *out, Column column, TlEventReader *reader, const TlEvent *event)
{
    const TlGuid *guid = column == ACTIVITY           ? event->activity
                         : column == RELATED_ACTIVITY ? event->related
                                                      : &tl_trace_get_type(reader->trace, event->type)->stored->guid;
    if (column == FIELDS) {
        tl_record_append_json(out, tl_event_reader_decode(reader));
    } else if (column == MESSAGE) {
        tl_record_append_message(out, tl_event_reader_decode(reader));
    } else if (column == CLOCK_UTC) {
        gint64 utc = (gint64)((guint64)tl_trace_get_start_utc(reader->trace) + (guint64)event->time);
        if (tl_catalog_get_source(tl_trace_get_catalog(reader->trace), event->source)->start_utc != TL_NO_TIME)
            tl_time_append_iso(out, utc, 0, utc % 100 != 0 ? 9 : 7);
    } else if (guid != NULL && !tl_guid_is_none(guid)) {
        tl_guid_append(out, guid);
    }
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    Cursor *cursor = (Cursor *)base;
    TlEventReader *reader = cursor->reader;
    if (column >= N_FIXED) {
        TlCell cell = tl_event_column_get(get_named(cursor->context, (guint)column), reader);
        give_cell(result, &cell);
        return SQLITE_OK;
    }
    TlEvent event;
    tl_block_get_event(reader->block, reader->row, &event);
    const TlCatalog *catalog = tl_trace_get_catalog(reader->trace);
    const TlType *type = tl_trace_get_type(reader->trace, event.type);
    const TlProcess *process = tl_catalog_get_process_of(catalog, event.thread);
    const TlSource *source = tl_catalog_get_source(catalog, event.source);
    // clang-format off
    switch (column) {
    case POSITION:  tl_sql_result_uint(result, tl_event_reader_get_position(reader)); break;
    case TIME_MS:   tl_sql_result_ms(result, event.time); break;
    case NAME:      sqlite3_result_text(result, type->name, -1, SQLITE_STATIC); break;
    case PROVIDER:  sqlite3_result_text(result, type->provider, -1, SQLITE_STATIC); break;
    case ID:        give_id(result, type->stored->id); break;
    case OPCODE:    give_id(result, type->stored->opcode); break;
    case PID:       give_id(result, process->pid); break;
    case TID:       give_id(result, tl_catalog_get_thread(catalog, event.thread)->tid); break;
    case CPU:       give_id(result, event.cpu != TL_NO_CPU ? event.cpu : -1); break;
    case PROCESS:   sqlite3_result_text(result, process->name, -1, SQLITE_STATIC); break;
    case SAMPLE:    sqlite3_result_int(result, (type->stored->flags & TL_TYPE_SAMPLE) != 0); break;
    case MACHINE:   sqlite3_result_text(result, source->machine, -1, SQLITE_STATIC); break;
    case FILE_NAME: sqlite3_result_text(result, source->name, -1, SQLITE_STATIC); break;
    default:
        append_text(g_string_truncate(reader->text, 0), column, reader, &event);
        if (reader->text->len > 0)
            sqlite3_result_text(result, reader->text->str, (int)reader->text->len, SQLITE_TRANSIENT);
    }
    // clang-format on
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)tl_event_reader_get_position(((Cursor *)base)->reader);
    return SQLITE_OK;
}

void tl_sql_add_events(TlSqlContext *context)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = is_ended,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    sqlite3_create_module(context->database, "events", &module, context);
}
