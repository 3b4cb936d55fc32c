#include "analysis/jit/jit.h"

#include "analysis/activities/slice-context.h"
#include "analysis/modules/modules.h"
#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "facts/walk.h"
#include "import/clr-code.h"
#include "model/value-text.h"
#include "query/events/event-table.h"

#define TIER_SHIFT 7
#define TIER_MASK 7
#define TIER_ON_STACK_REPLACEMENT 5
#define NO_SIZE G_MAXUINT32

enum {
    START,
    STOP,
    N_KINDS
};

enum {
    METHOD,
    MODULE,
    IL_BYTES,
    NATIVE_BYTES,
    COMPILED,
    FLAGS,
    TIERS,
    VERSION,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {[START] = "jit.start", [STOP] = "jit.stop"};
static const TlFactMember members[N_MEMBERS] = {
    [METHOD] = {"method"},     [MODULE] = {"module"}, [IL_BYTES] = {"il_bytes"}, [NATIVE_BYTES] = {"native_bytes"},
    [COMPILED] = {"compiled"}, [FLAGS] = {"flags"},   [TIERS] = {"tiers"},       [VERSION] = {"version"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

enum {
    NAMESPACE,
    NAME,
    SIGNATURE,
    N_NAME_MEMBERS
};

static const char *const name_kinds[] = {"jit.method"};
static const TlFactMember name_members[N_NAME_MEMBERS] = {
    [NAMESPACE] = {"namespace"}, [NAME] = {"name"}, [SIGNATURE] = {"signature"}};
static const TlFactSet name_facts = TL_FACT_SET(name_kinds, name_members);

enum {
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_METHOD,
    COLUMN_MODULE,
    COLUMN_TIER,
    COLUMN_BACKGROUND,
    COLUMN_IL_BYTES,
    COLUMN_NATIVE_BYTES,
    COLUMN_SELF,
    COLUMN_MISSING,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_START] = {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_DURATION] = {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    [COLUMN_METHOD] = {"method", N_("Method"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_MODULE] = {"module", N_("Module"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_TIER] = {"tier", N_("Tier"), TL_CELL_TEXT},
    [COLUMN_BACKGROUND] = {"background", N_("Background"), TL_CELL_BOOLEAN},
    [COLUMN_IL_BYTES] = {"il_bytes", N_("IL Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    [COLUMN_NATIVE_BYTES] = {"native_bytes", N_("Native Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE,
                             .unit = TL_UNIT_BYTES},
    [COLUMN_SELF] = {"self_ms", N_("Self MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    [COLUMN_MISSING] = {"missing", N_("Missing"), TL_CELL_TEXT},
    TL_EVENT_OWNER_COLUMNS,
};

typedef struct {
    TlEventRow row;
    gint64 nested;      /* the time of the compilations directly inside it */
    const char *module; /* or NULL, like the tier */
    const char *tier;
    guint32 il_bytes; /* or NO_SIZE, like the next */
    guint32 native_bytes;
    guint8 has_start;
    guint8 has_stop;
    guint8 is_background;
} Compilation;

typedef struct {
    TlTrace *trace;
    const TlModules *modules;
    TlLongArray *compilations;
    TlPairer *pairer; /* a pair's data is the index of its compilation */
} Builder;

static guint32 get_size(const TlFact *fact, guint member)
{
    return (guint32)MIN(tl_fact_get_uint(fact, member, NO_SIZE), NO_SIZE);
}

static gsize add_compilation(Builder *builder, const TlFact *fact, guint64 position)
{
    const TlEvent *event = fact->event;
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(builder->trace), event->thread)->process;
    Compilation compilation = {
        .row = tl_event_row_new(builder->trace, event, position),
        .module = tl_modules_find_assembly(builder->modules, process, tl_fact_get_uint(fact, MODULE, 0), event->time),
        .il_bytes = get_size(fact, IL_BYTES),
        .native_bytes = NO_SIZE,
        .has_start = fact->kind == START,
    };
    return tl_long_array_append(builder->compilations, &compilation);
}

/* The pairs of a thread share an id, which finds the compilation that another one starts in. */
static TlPairKey get_key(const TlFact *fact)
{
    guint64 thread = tl_pair_key_add(0, fact->event->thread);
    return (TlPairKey){.key = tl_pair_key_add(thread, tl_fact_get_uint(fact, METHOD, 0)), .id = thread};
}

static void start_compilation(Builder *builder, const TlFact *fact, guint64 position)
{
    TlPairKey key = get_key(fact);
    const TlPair *outer = tl_pairer_find_by_id(builder->pairer, key.id);
    tl_pairer_start(builder->pairer, &key, tl_pair_event(fact->event, position), outer != NULL ? outer->number : 0)
        ->data[0] = add_compilation(builder, fact, position);
}

static void read_code(Compilation *compilation, const TlFact *fact)
{
    guint64 tier = tl_fact_get_uint(fact, FLAGS, 0) >> TIER_SHIFT & TIER_MASK;
    const TlValue *name = tl_fact_map_number(fact, TIERS, tier);
    compilation->tier = name != NULL ? (const char *)name->data : NULL;
    compilation->native_bytes = get_size(fact, NATIVE_BYTES);
    compilation->is_background = tl_fact_get_uint(fact, VERSION, 0) != 0 && tier != TIER_ON_STACK_REPLACEMENT;
    compilation->has_stop = TRUE;
}

static void stop_compilation(Builder *builder, const TlFact *fact, guint64 position)
{
    TlPairKey key = get_key(fact);
    TlPair *pair = tl_pairer_match(builder->pairer, &key);
    if (pair == NULL) {
        if (tl_fact_get_uint(fact, COMPILED, 0)) {
            gsize index = add_compilation(builder, fact, position);
            read_code(tl_event_rows_get(builder->compilations, index), fact);
        }
        return;
    }
    const TlPair *outer = tl_pairer_get(builder->pairer, pair->parent);
    if (outer != NULL)
        ((Compilation *)tl_event_rows_get(builder->compilations, outer->data[0]))->nested +=
            fact->event->time - pair->start.time;
    read_code(tl_event_rows_get(builder->compilations, pair->data[0]), fact);
    tl_event_rows_end(builder->compilations, pair->data[0], fact->event, position);
    tl_pairer_end(builder->pairer, pair, tl_pair_event(fact->event, position));
}

static gpointer find_compilations(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlModules *modules = tl_modules_get(trace, task, error);
    if (modules == NULL)
        return NULL;
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    Builder builder = {trace, modules, tl_event_rows_new(sizeof(Compilation)), pairer};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        (fact->kind == START ? start_compilation : stop_compilation)(&builder, fact, tl_fact_walk_get_position(walk));
    if (!tl_task_check(task, error))
        g_clear_pointer(&builder.compilations, tl_event_rows_free);
    return builder.compilations;
}

static const TlLongArray *get_compilations(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_compilations, tl_event_rows_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static TlCell size_cell(guint32 size)
{
    return size != NO_SIZE ? tl_cell_count(size) : tl_cell_null();
}

static TlCell get_cell(gconstpointer row, guint column, GString *text)
{
    const Compilation *one = row;
    gboolean is_whole = one->has_start && one->has_stop;
    gint64 duration = one->row.span.end - one->row.span.start;
    switch (column) {
    case COLUMN_START:
        return tl_cell_ms(one->row.span.start);
    case COLUMN_DURATION:
        return tl_cell_ms(is_whole ? duration : TL_NO_TIME);
    case COLUMN_MODULE:
        return tl_cell_text(one->module);
    case COLUMN_TIER:
        return tl_cell_text(one->tier);
    case COLUMN_BACKGROUND:
        return one->has_stop ? tl_cell_boolean(one->is_background) : tl_cell_null();
    case COLUMN_IL_BYTES:
        return size_cell(one->il_bytes);
    case COLUMN_NATIVE_BYTES:
        return size_cell(one->native_bytes);
    case COLUMN_SELF:
        return tl_cell_ms(is_whole ? MAX(duration - one->nested, 0) : TL_NO_TIME);
    default:
        return tl_cell_text(tl_missing_get_word(!one->has_start, !one->has_stop));
    }
}

static gconstpointer get_name_binder(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_binder_get(trace, &name_facts);
}

static void append_member(GString *text, const TlFact *fact, guint member)
{
    if (tl_fact_get(fact, member) != NULL)
        tl_value_append_text(text, tl_fact_get(fact, member));
}

/* As the method's frames are named. It is read from the event, so that no names are held in memory. */
static TlCell get_method(gconstpointer binder, TlEventReader *reader)
{
    TlFact fact;
    GString *text = reader->text;
    if (!tl_event_reader_read_fact(reader, binder, &fact))
        return tl_cell_null();
    append_member(text, &fact, NAMESPACE);
    append_member(text->len > 0 ? g_string_append_c(text, '.') : text, &fact, NAME);
    gsize signature = text->len;
    append_member(text, &fact, SIGNATURE);
    tl_clr_remove_result_type(text, signature);
    return tl_cell_text(text->len > 0 ? text->str : NULL);
}

static TlRowSource *open_jit(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                             GError **error)
{
    static const TlComputedColumn method = {"method", .needs = TL_BLOCK_PAYLOAD, .prepare = get_name_binder,
                                            .get = get_method};
    static const TlComputedColumn *const computed[] = {&method, &tl_column_request, NULL};
    static const TlEventTable table = {columns,
                                       G_N_ELEMENTS(columns),
                                       tl_event_table_is_fact,
                                       .computed = computed,
                                       .get_rows = get_compilations,
                                       .get_cell = get_cell,
                                       .n_row_columns = N_ROW_COLUMNS};
    return tl_event_table_open(&table, tl_binder_get(trace, &facts), trace, filter, place, task, error);
}

static gboolean has_compilations(TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &facts), TL_ALL_KINDS);
}

static gboolean find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error)
{
    if (!has_compilations(trace))
        return TRUE;
    const TlLongArray *compilations = get_compilations(trace, task, error);
    const TlModules *modules = compilations != NULL ? tl_modules_get(trace, task, error) : NULL;
    if (modules == NULL)
        return FALSE;
    tl_slice_context_add_rows(compilations, range, positions);
    tl_modules_add_assembly_events(modules, positions);
    return TRUE;
}

static void explain_jit(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    if (tl_binder_lacks_events(binder, TL_ALL_KINDS))
        g_ptr_array_add(warnings,
                        g_strdup(_("This saved selection lacks events of compilations that the original trace has")));
    else if (!has_compilations(trace))
        g_ptr_array_add(notes, g_strdup(_("This trace has no compilations. They come from "
                                          "Microsoft-Windows-DotNETRuntime with keywords 0x18 at level 5, as in "
                                          "--profile=web")));
    else if (!tl_binder_was_recorded(binder, TL_KIND(START)))
        g_ptr_array_add(notes, g_strdup(_("Durations are unknown, because the starts of compilations were not "
                                          "recorded. They need level 5, as in --profile=web")));
}

const TlTableDefinition tl_jit_table = {
    .name = "jit",
    .title = N_("JIT"),
    .summary = N_("List the .NET methods that were compiled, with their times and sizes"),
    .description = N_("--sort=-duration_ms gives the slowest, and --group-by module --measure self_ms the totals. "
                      "--where 'background == false' keeps those that held up the program."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .is_available = has_compilations,
    .open = open_jit,
    .explain = explain_jit,
    .get_covered_time = tl_table_get_dotnet_time,
    .find_context = find_context,
    .stacks = {.leaf = "method", .weight = "self_ms"},
    .group_by = "module",
    .measure = "self_ms",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
