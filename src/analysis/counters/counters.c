#include "analysis/counters/counters.h"

#include "base/text.h"
#include "facts/walk.h"
#include "model/value-text.h"
#include "store/memo-file.h"

#include <math.h>

#define VALUES_PER_SHED 65536
#define TEXT_LOG_PRECISION TL_NS_PER_MS

enum {
    OF_MACHINE,
    MEAN,
    INCREMENT,
    QUANTILES,
    INTERVAL,
    PROCESS_READING,
    N_KINDS
};
enum {
    MACHINE,
    CATEGORY,
    NAME,
    INSTANCE,
    TITLE,
    UNIT,
    VALUE,
    IS_MAIN,
    OVERLOADS,
    SECONDS,
    COUNT,
    START,
    END,
    CPU_TIME,
    RESIDENT_BYTES,
    THREADS,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {
    [OF_MACHINE] = "counter.of_machine", [MEAN] = "counter.mean",         [INCREMENT] = "counter.increment",
    [QUANTILES] = "counter.quantiles",   [INTERVAL] = "counter.interval", [PROCESS_READING] = "process.reading",
};
static const char *const overload_words[] = {"cpu", "disk", "requests", NULL};
static const TlFactMember members[N_MEMBERS] = {
    [MACHINE] = {"machine"},   [CATEGORY] = {"category"},
    [NAME] = {"name"},         [INSTANCE] = {"instance"},
    [TITLE] = {"title"},       [UNIT] = {"unit"},
    [VALUE] = {"value"},       [IS_MAIN] = {"is_main"},
    [SECONDS] = {"seconds"},   [COUNT] = {"count"},
    [START] = {"start"},       [END] = {"end"},
    [CPU_TIME] = {"cpu_time"}, [RESIDENT_BYTES] = {"resident_bytes"},
    [THREADS] = {"threads"},   [OVERLOADS] = {"overloads", overload_words},
};
const TlFactSet tl_counter_facts = TL_FACT_SET(kinds, members);

typedef struct {
    double interval;      /* in seconds, of the increments that it now reports; or 0 */
    gboolean has_reading; /* the next two are set */
    gint64 read_at;
    double cpu_time;
} ProcessState;

typedef struct {
    gint64 time;
    guint32 source;
} LastValue;

typedef struct {
    TlTrace *trace;
    const TlCatalog *catalog;
    TlCounters *result;
    GHashTable *by_key; /* -> the counter's index, plus 1 */
    GString *key;
    GArray *last_values;       /* by counter */
    GString *texts[VALUE + 1]; /* of the members of the current fact */
    ProcessState *processes;
} Reader;

static const char *keep(Reader *reader, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(reader->result->strings, text) : NULL;
}

static guint32 add_counter(Reader *reader, TlCounter counter)
{
    counter.machine = keep(reader, counter.machine);
    counter.category = keep(reader, counter.category);
    counter.name = keep(reader, counter.name);
    counter.instance = keep(reader, counter.instance);
    counter.title = counter.title != NULL ? keep(reader, counter.title) : counter.name;
    counter.unit = keep(reader, counter.unit);
    g_ptr_array_add(reader->result->counters, g_memdup2(&counter, sizeof counter));
    g_hash_table_insert(reader->by_key, g_strdup(reader->key->str), GUINT_TO_POINTER(reader->result->counters->len));
    return reader->result->counters->len;
}

/* The counter's process and type come from the event, and so do its machine and category if it has none. */
static void add_value(Reader *reader, const TlEvent *event, TlCounter counter, double value)
{
    if (!isfinite(value) || tl_trace_get_type(reader->trace, event->type)->stored->flags & TL_TYPE_CONTEXT)
        return;
    counter.process = tl_catalog_get_thread(reader->catalog, event->thread)->process;
    counter.type = event->type;
    if (counter.machine == NULL)
        counter.machine = tl_catalog_get_source(reader->catalog, event->source)->machine;
    if (counter.category == NULL)
        counter.category = tl_trace_get_type(reader->trace, event->type)->provider;

    const char *parts[] = {counter.machine, counter.category, counter.name, counter.instance};
    tl_text_append_uint(g_string_truncate(reader->key, 0), counter.process);
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append(g_string_append_c(reader->key, '\n'), parts[i] != NULL ? parts[i] : "");
    guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->by_key, reader->key->str));
    if (number == 0 && reader->result->counters->len == TL_MAX_COUNTERS) {
        reader->result->n_left_out++;
        return;
    }
    if (number == 0) {
        number = add_counter(reader, counter);
        g_array_append_vals(reader->last_values, &(LastValue){event->time, event->source}, 1);
    }
    /* A binary log often comes together with the text that relog made of it. */
    LastValue *last = &g_array_index(reader->last_values, LastValue, number - 1);
    if (counter.is_of_machine && counter.machine != NULL && event->source != last->source &&
        event->time - last->time <= TEXT_LOG_PRECISION)
        return;
    *last = (LastValue){event->time, event->source};
    tl_long_array_append(&reader->result->values, &(TlCounterValue){event->time, value, number - 1});
}

/* Lent until the next fact. NULL if it is missing or empty. */
static char *get_text(Reader *reader, const TlFact *fact, guint member)
{
    const TlValue *value = tl_fact_get(fact, member);
    GString *text = g_string_truncate(reader->texts[member], 0);
    if (value != NULL)
        tl_value_append_text(text, value);
    return text->len > 0 ? text->str : NULL;
}

/* Meters write numbers as text, in older runtimes with the decimal mark of the program's language. */
static double parse_number(char *text)
{
    char *end = text;
    double number = text != NULL ? g_ascii_strtod(g_strdelimit(text, ",", '.'), &end) : NAN;
    return end != text && *end == '\0' ? number : NAN;
}

/* NAN if there is none. */
static double get_number(const TlFact *fact, guint member)
{
    double number;
    if (tl_value_get_real(tl_fact_get(fact, member), &number))
        return number;
    g_autofree char *text = tl_fact_dup_text(fact, member);
    return parse_number(text);
}

static ProcessState *get_process_state(Reader *reader, const TlFact *fact)
{
    return &reader->processes[tl_catalog_get_thread(reader->catalog, fact->event->thread)->process];
}

static void add_increment(Reader *reader, const TlFact *fact, TlCounter counter, double increment)
{
    double seconds =
        tl_fact_get(fact, SECONDS) != NULL ? get_number(fact, SECONDS) : get_process_state(reader, fact)->interval;
    g_autofree char *rate = g_strconcat(counter.unit != NULL ? counter.unit : "", "/s", NULL);
    counter.unit = rate;
    if (seconds > 0)
        add_value(reader, fact->event, counter, increment / seconds);
}

static void add_quantiles(Reader *reader, const TlFact *fact, TlCounter counter)
{
    const char *list = get_text(reader, fact, VALUE), *name = counter.name;
    g_auto(GStrv) pairs = g_strsplit_set(list != NULL ? list : "", ";=", -1);
    for (char **pair = pairs; pair[0] != NULL && pair[1] != NULL; pair += 2) {
        char percent[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(percent, sizeof percent, "%g", 100 * parse_number(pair[0]));
        g_autofree char *quantile_name = g_strconcat(name, " p", percent, NULL);
        counter.name = quantile_name;
        add_value(reader, fact->event, counter, parse_number(pair[1]));
    }
    g_autofree char *count_name = g_strconcat(name, " count", NULL);
    counter.name = count_name;
    counter.unit = NULL;
    add_increment(reader, fact, counter, get_number(fact, COUNT));
}

static void read_counter(Reader *reader, const TlFact *fact)
{
    TlCounter counter = {.machine = get_text(reader, fact, MACHINE),
                         .category = get_text(reader, fact, CATEGORY),
                         .name = get_text(reader, fact, NAME),
                         .instance = get_text(reader, fact, INSTANCE),
                         .title = get_text(reader, fact, TITLE),
                         .unit = get_text(reader, fact, UNIT),
                         .is_of_machine = fact->kind == OF_MACHINE,
                         .is_main = tl_fact_get_uint(fact, IS_MAIN, 0) != 0};
    if (counter.name == NULL)
        return;
    guint64 overloads = tl_fact_get_uint(fact, OVERLOADS, G_MAXUINT64);
    counter.overloads = overloads < G_N_ELEMENTS(overload_words) ? overload_words[overloads] : NULL;
    if (fact->kind == QUANTILES)
        add_quantiles(reader, fact, counter);
    else if (fact->kind == INCREMENT)
        add_increment(reader, fact, counter, get_number(fact, VALUE));
    else
        add_value(reader, fact->event, counter, get_number(fact, VALUE));
}

/* 0 if there is none. */
static guint64 get_filetime(const TlFact *fact, guint member)
{
    const TlValue *value = tl_fact_get(fact, member);
    TlCursor cursor =
        value != NULL && value->kind == TL_VALUE_BYTES ? tl_cursor(value->data, value->size) : tl_cursor(NULL, 0);
    return tl_cursor_u64(&cursor);
}

static void read_interval(Reader *reader, const TlFact *fact)
{
    guint64 start = get_filetime(fact, START), end = get_filetime(fact, END);
    get_process_state(reader, fact)->interval =
        start != 0 && end > start ? (double)(end - start) / TL_FILETIME_PER_SECOND : 0;
}

static void read_process(Reader *reader, const TlFact *fact)
{
    const TlEvent *event = fact->event;
    ProcessState *state = get_process_state(reader, fact);
    double cpu_time = get_number(fact, CPU_TIME);
    if (state->has_reading && event->time > state->read_at && cpu_time >= state->cpu_time)
        add_value(reader, event, (TlCounter){.name = "cpu_percent", .unit = "%", .is_cpu_use = TRUE},
                  100 * (cpu_time - state->cpu_time) / (double)(event->time - state->read_at));
    *state = (ProcessState){state->interval, TRUE, event->time, cpu_time};
    add_value(reader, event,
              (TlCounter){.name = "resident_bytes", .title = _("Resident Memory"), .unit = "B", .is_memory = TRUE},
              get_number(fact, RESIDENT_BYTES));
    add_value(reader, event, (TlCounter){.name = "threads", .title = _("Thread Count")}, get_number(fact, THREADS));
}

static void counters_free(gpointer data)
{
    TlCounters *counters = data;
    g_ptr_array_unref(counters->counters);
    tl_long_array_clear(&counters->values);
    g_string_chunk_free(counters->strings);
    g_free(counters);
}

static TlCounters *counters_new(void)
{
    TlCounters counters = {
        g_ptr_array_new_with_free_func(g_free), {sizeof(TlCounterValue)}, 0, g_string_chunk_new(4096)};
    return g_memdup2(&counters, sizeof counters);
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlCounters *all = result != NULL ? result : counters_new();
    /* Some titles are translated. */
    const char *title = _("Resident Memory");
    tl_memo_file_text(file, &title);
    tl_memo_file_require(file, g_strcmp0(title, _("Resident Memory")) == 0);
    guint count = (guint)tl_memo_file_number(file, all->counters->len);
    for (guint i = 0; i < count; i++) {
        if (result == NULL)
            g_ptr_array_add(all->counters, g_new(TlCounter, 1));
        tl_memo_file_struct(file, all->counters->pdata[i], sizeof(TlCounter),
                            TL_TEXT_MEMBERS(offsetof(TlCounter, machine), offsetof(TlCounter, category),
                                            offsetof(TlCounter, name), offsetof(TlCounter, instance),
                                            offsetof(TlCounter, title), offsetof(TlCounter, unit),
                                            offsetof(TlCounter, overloads)));
    }
    tl_memo_file_long_array(file, &all->values, NULL);
    tl_memo_file_value(file, all->n_left_out);
    return all;
}

static gpointer read_counters(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GArray) last_values = g_array_new(FALSE, FALSE, sizeof(LastValue));
    g_autofree ProcessState *processes = g_new0(ProcessState, catalog->processes->len);
    TlCounters *result = counters_new();
    Reader reader = {trace, catalog, result, by_key, key, last_values, .processes = processes};
    for (guint i = 0; i < G_N_ELEMENTS(reader.texts); i++)
        reader.texts[i] = g_string_new(NULL);

    g_autoptr(TlFactWalk) walk =
        tl_fact_walk_new(trace, &tl_counter_facts, TL_ALL_KINDS, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        if (fact->kind == PROCESS_READING)
            read_process(&reader, fact);
        else if (fact->kind == INTERVAL)
            read_interval(&reader, fact);
        else
            read_counter(&reader, fact);
    }
    for (guint i = 0; i < G_N_ELEMENTS(reader.texts); i++)
        g_string_free(reader.texts[i], TRUE);
    if (!tl_task_check(task, error))
        g_clear_pointer(&result, counters_free);
    return result;
}

const TlCounters *tl_counters_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {read_counters, counters_free, "counters", transfer};
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlCounterValue *tl_counters_get_value(const TlCounters *counters, gsize index)
{
    if (index % VALUES_PER_SHED == VALUES_PER_SHED - 1)
        tl_long_array_shed(&counters->values);
    return &tl_long_array_index(&counters->values, TlCounterValue, index);
}

gboolean tl_counters_exist(TlTrace *trace, gboolean of_machines)
{
    return tl_binder_has_events(tl_binder_get(trace, &tl_counter_facts),
                                of_machines ? TL_KIND(OF_MACHINE) : ~TL_KIND(OF_MACHINE));
}

gboolean tl_counters_are_reported_by(TlTrace *trace, guint32 type)
{
    return (tl_binder_get_kinds(tl_binder_get(trace, &tl_counter_facts), type) & ~TL_KIND(PROCESS_READING)) != 0;
}
