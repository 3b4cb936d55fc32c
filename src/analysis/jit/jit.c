#include "analysis/jit/jit.h"

#include "analysis/activities/slice-context.h"
#include "analysis/modules/modules.h"
#include "analysis/requests/request-column.h"
#include "analysis/table-query.h"
#include "facts/walk.h"
#include "import/clr-code.h"
#include "model/value-text.h"
#include "query/events/event-table.h"
#include "store/memo-file.h"

#define TIER_SHIFT 7
#define TIER_MASK 7
#define TIER_ON_STACK_REPLACEMENT 5
#define NO_SIZE G_MAXUINT32
#define MAX_ADDRESSES (1 << 18) /* that are remembered for finding the names of modules */

enum {
    START,
    STOP,
    N_KINDS
};

enum {
    METHOD,
    MODULE,
    IL_BYTES,
    ADDRESS,
    NATIVE_BYTES,
    COMPILED,
    FLAGS,
    TIERS,
    VERSION,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {[START] = "jit.start", [STOP] = "jit.stop"};
static const TlFactMember members[N_MEMBERS] = {
    [METHOD] = {"method"},   [MODULE] = {"module"},     [IL_BYTES] = {"il_bytes"}, [NATIVE_BYTES] = {"native_bytes"},
    [ADDRESS] = {"address"}, [COMPILED] = {"compiled"}, [FLAGS] = {"flags"},       [TIERS] = {"tiers"},
    [VERSION] = {"version"},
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
    guint64 module_key; /* of its process and the module's id */
    const char *module; /* or NULL, like the tier */
    const char *tier;
    guint32 il_bytes; /* or NO_SIZE, like the next */
    guint32 native_bytes;
    guint8 has_start;
    guint8 has_stop;
    guint8 is_background;
} Compilation;

typedef struct {
    TlLongArray rows;        /* Compilation */
    GPtrArray *module_names; /* those that come from symbols */
} Compilations;

typedef struct {
    TlTrace *trace;
    const TlModules *modules;
    TlLongArray *compilations;
    TlPairer *pairer; /* a pair's data is the index of its compilation */

    /* For modules that no event names. */
    GPtrArray *module_names;
    TlIdMap by_address;   /* the process and address of some code -> 1 + the index of its compilation */
    TlIdMap names_by_key; /* a `module_key` -> 1 + an index of `module_names` */
} Builder;

static guint32 get_size(const TlFact *fact, guint member)
{
    return (guint32)MIN(tl_fact_get_uint(fact, member, NO_SIZE), NO_SIZE);
}

static guint64 get_process_key(guint32 process, guint64 number)
{
    return tl_pair_key_add(process, number);
}

static guint32 get_process(const Builder *builder, const TlFact *fact)
{
    return tl_catalog_get_thread(tl_trace_get_catalog(builder->trace), fact->event->thread)->process;
}

static gsize add_compilation(Builder *builder, const TlFact *fact, guint64 position)
{
    const TlEvent *event = fact->event;
    guint32 process = get_process(builder, fact);
    guint64 module = tl_fact_get_uint(fact, MODULE, 0);
    Compilation compilation = {
        .row = tl_event_row_new(builder->trace, event, position),
        .module_key = get_process_key(process, module),
        .module = tl_modules_find_assembly(builder->modules, process, module, event->time),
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

static void read_code(Builder *builder, gsize index, const TlFact *fact)
{
    Compilation *compilation = tl_event_rows_get(builder->compilations, index);
    if (compilation->module == NULL && builder->by_address.count < MAX_ADDRESSES)
        tl_id_map_set(&builder->by_address,
                      get_process_key(get_process(builder, fact), tl_fact_get_uint(fact, ADDRESS, 0)),
                      (guint32)index + 1);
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
        if (tl_fact_get_uint(fact, COMPILED, 0))
            read_code(builder, add_compilation(builder, fact, position), fact);
        return;
    }
    const TlPair *outer = tl_pairer_get(builder->pairer, pair->parent);
    if (outer != NULL)
        ((Compilation *)tl_event_rows_get(builder->compilations, outer->data[0]))->nested +=
            fact->event->time - pair->start.time;
    read_code(builder, pair->data[0], fact);
    tl_event_rows_end(builder->compilations, pair->data[0], fact->event, position);
    tl_pairer_end(builder->pairer, pair, tl_pair_event(fact->event, position));
}

static void take_module_name(const TlSymbol *symbol, gpointer data)
{
    Builder *builder = data;
    guint32 number = tl_id_map_get(&builder->by_address, get_process_key(symbol->process, symbol->address));
    if (number == 0 || symbol->module == NULL || !symbol->managed)
        return;
    const Compilation *compilation = tl_event_rows_get(builder->compilations, number - 1);
    /* The address of a dynamic method is used again by others. */
    if (symbol->size != compilation->native_bytes ||
        tl_id_map_get(&builder->names_by_key, compilation->module_key) != 0)
        return;
    g_ptr_array_add(builder->module_names, g_strdup(symbol->module));
    tl_id_map_set(&builder->names_by_key, compilation->module_key, builder->module_names->len);
}

/* A collection keeps no events of the modules that were loaded before it began, but its symbols name them. */
static gboolean name_other_modules(Builder *builder, const TlTask *task, GError **error)
{
    if (builder->by_address.count > 0)
        tl_trace_read_symbols(builder->trace, take_module_name, builder);
    for (gsize i = 0; builder->module_names->len > 0 && i < builder->compilations->len; i++) {
        if (!tl_event_rows_step(builder->compilations, i, task, error))
            return FALSE;
        Compilation *compilation = tl_event_rows_get(builder->compilations, i);
        guint32 number = tl_id_map_get(&builder->names_by_key, compilation->module_key);
        if (compilation->module == NULL && number != 0)
            compilation->module = builder->module_names->pdata[number - 1];
    }
    return TRUE;
}

static void free_compilations(gpointer data)
{
    Compilations *compilations = data;
    tl_long_array_clear(&compilations->rows);
    g_ptr_array_unref(compilations->module_names);
    g_free(compilations);
}

static Compilations *compilations_new(void)
{
    return g_memdup2(&(Compilations){{sizeof(Compilation)}, g_ptr_array_new_with_free_func(g_free)},
                     sizeof(Compilations));
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    Compilations *compilations = result != NULL ? result : compilations_new();
    tl_memo_file_long_array(file, &compilations->rows,
                            TL_TEXT_MEMBERS(offsetof(Compilation, module), offsetof(Compilation, tier)));
    return compilations;
}

static gpointer find_compilations(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlModules *modules = tl_modules_get_assemblies(trace, task, error);
    if (modules == NULL)
        return NULL;
    Compilations *compilations = compilations_new();
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    Builder builder = {trace, modules, &compilations->rows, pairer, compilations->module_names};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        (fact->kind == START ? start_compilation : stop_compilation)(&builder, fact, tl_fact_walk_get_position(walk));
    if (!tl_task_check(task, error) || !name_other_modules(&builder, task, error))
        g_clear_pointer(&compilations, free_compilations);
    tl_id_map_clear(&builder.by_address);
    tl_id_map_clear(&builder.names_by_key);
    return compilations;
}

static const TlLongArray *get_compilations(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_compilations, free_compilations, "jit", transfer};
    const Compilations *compilations = tl_trace_get_memo(trace, &memo, task, error);
    return compilations != NULL ? &compilations->rows : NULL;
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

/* The `self_ms` of a compilation that crosses an end of the range depends on those inside it. */
static void add_nested_compilations(const TlLongArray *compilations, TlStretch range, GArray *positions)
{
    gint64 outer_end = G_MININT64;
    for (gsize i = 0; i < compilations->len; i++) {
        const Compilation *one = tl_event_rows_get(compilations, i);
        if (one->row.other_event != TL_NO_EVENT && one->row.span.end <= outer_end)
            g_array_append_vals(positions, (guint64[]){one->row.position, one->row.other_event}, 2);
        if (one->nested > 0 && tl_slice_is_crossed(range, one->row.span))
            outer_end = MAX(outer_end, one->row.span.end);
    }
}

static gboolean find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error)
{
    if (!tl_table_is_available(&tl_jit_table, trace))
        return TRUE;
    const TlLongArray *compilations = get_compilations(trace, task, error);
    const TlModules *modules = compilations != NULL ? tl_modules_get_assemblies(trace, task, error) : NULL;
    if (modules == NULL)
        return FALSE;
    add_nested_compilations(compilations, range, positions);
    tl_slice_context_add_rows(compilations, range, positions);
    tl_modules_add_assembly_events(modules, positions);
    return TRUE;
}

static void explain_jit(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    if (!tl_binder_was_recorded(tl_binder_get(trace, &facts), TL_KIND(START)))
        g_ptr_array_add(notes, tl_fact_set_dup_advice(
                                   &facts, TL_KIND(START),
                                   _("Durations are unknown, because the starts of compilations were not recorded")));
}

static const TlComputedColumn method_column = {"method", .needs = TL_BLOCK_PAYLOAD, .prepare = get_name_binder,
                                               .get = get_method};
static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(&method_column),
                                    .get_rows = get_compilations,
                                    .get_cell = get_cell,
                                    .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_jit_table = {
    .name = "jit",
    .title = N_("JIT"),
    .rows_title = N_("Compilations"),
    .summary = N_("List the .NET methods that were compiled, with their times and sizes"),
    .description = N_("--sort=-duration_ms gives the slowest, and --group-by module --measure self_ms the totals. "
                      "--where 'background == false' keeps those that held up the program."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .no_rows = N_("This trace has no compilations"),
    .events = &events,
    .explain = explain_jit,
    .get_covered_time = tl_table_get_dotnet_time,
    .find_context = find_context,
    .stacks = {.title = N_("JIT Stacks"), .leaf = "method", .weight = "self_ms"},
    .group_by = "method",
    .measure = "self_ms",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
