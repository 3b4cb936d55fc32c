#include "analysis/heap/allocation-sites.h"

#include "analysis/allocations/allocations.h"
#include "analysis/heap/type-names.h"
#include "analysis/requests/requests.h"
#include "analysis/stacks/code/generated-methods.h"
#include "analysis/stacks/code/own-code.h"
#include "analysis/table-query.h"
#include "query/filter/process-filter.h"

#include <math.h>

#define LEAST_SAMPLES 3
#define HIGH_TURNOVER 2 /* times the bytes that stayed */
#define ROWS_PER_READ 4096

typedef struct {
    TlTrace *trace;
    const TlTask *task;
    TlFilter *filter;
    TlTable *types; /* a row for each type that has samples, with the query that selects them */
    TlSymbolizer *symbolizer;
    TlEventReader *reader;
    GArray *frames;
} Finder;

typedef struct {
    double bytes;
    guint64 count;
} Samples;

/* Samples by the name of a method or a request, which is empty if it is unknown. */
typedef struct {
    GHashTable *methods;
    GHashTable *requests;
    Samples all;
} Tally;

static TlResult *query_samples(const Finder *finder, const char *where, TlQuery query, GError **error)
{
    g_autoptr(TlFilter) filter = tl_filter_copy(finder->filter);
    tl_filter_add_query(filter, where);
    return tl_table_query_run(&(TlTableQuery){&tl_allocations_table, finder->trace, filter, query}, NULL, finder->task,
                              error);
}

/* Whether `text` begins with `name`, or with its enclosing classes and then `name`: a snapshot leaves those out.
 * Returns what follows, or NULL. */
static const char *skip_type_name(const char *text, const char *name)
{
    const char *inner = g_strrstr_len(text, (gssize)strcspn(text, "<[("), "+");
    if (!g_str_has_prefix(text, name) && inner != NULL)
        text = inner + 1;
    return g_str_has_prefix(text, name) ? text + strlen(name) : NULL;
}

/* NULL if the type has no samples. */
static const char *find_query(const Finder *finder, const char *type)
{
    for (guint row = 0; row < tl_table_get_n_rows(finder->types); row++) {
        TlCell recorded = tl_table_get_cell(finder->types, row, 0);
        g_autofree char *name = recorded.kind == TL_CELL_TEXT ? tl_heap_type_dup_name(recorded.text) : NULL;
        if (name != NULL && g_strcmp0(skip_type_name(name, type), "") == 0)
            return tl_table_get_cell(finder->types, row, 1).text;
    }
    return NULL;
}

/* Takes `name`, which may be NULL. */
static void add_sample(GHashTable *sums, char *name, double bytes)
{
    name = name != NULL ? name : g_strdup("");
    Samples *sum = g_hash_table_lookup(sums, name);
    if (sum == NULL)
        g_hash_table_insert(sums, name, sum = g_new0(Samples, 1));
    else
        g_free(name);
    sum->bytes += bytes;
    sum->count++;
}

/* Also tells whether the sample lies in the constructor whose name begins with `constructor`, if that is not NULL. */
static char *dup_method(const Finder *finder, guint64 position, const char *constructor, gboolean *is_in_constructor)
{
    TlEvent event;
    if (!tl_event_reader_seek(finder->reader, position,
                              TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK))
        return NULL;
    tl_block_get_event(finder->reader->block, finder->reader->row, &event);
    if (event.stack == 0)
        return NULL;
    guint32 context = tl_symbolizer_get_context(finder->symbolizer, event.source, event.thread, event.time);
    tl_symbolizer_resolve_stack(finder->symbolizer, context, event.stack, finder->frames);
    for (guint i = 0; i < finder->frames->len; i++) {
        const TlFrame *frame = tl_symbolizer_get_frame(finder->symbolizer, g_array_index(finder->frames, guint32, i));
        if (!(frame->flags & TL_FRAME_MANAGED) || tl_frame_is_framework(finder->symbolizer, frame))
            continue;
        if (strstr(frame->function, "..ctor") == NULL)
            return tl_method_dup_name(frame->function);
        *is_in_constructor |= constructor != NULL && skip_type_name(frame->function, constructor) != NULL;
    }
    return NULL;
}

static char *dup_request(const Finder *finder, TlCell number)
{
    const TlRequests *requests = number.kind != TL_CELL_NULL ? tl_requests_peek(finder->trace) : NULL;
    if (requests == NULL)
        return NULL;
    const TlRequest *request = tl_requests_get_one(requests, (guint32)number.integer);
    const char *route = tl_requests_get_route(requests, request->route)->text;
    return route != NULL && request->method != NULL ? g_strjoin(" ", request->method, route, NULL) : g_strdup(route);
}

static gboolean add_samples(const Finder *finder, const char *where, const char *constructor, Tally *tally,
                            GError **error)
{
    g_autoptr(TlResult) result = query_samples(finder, where, (TlQuery){.columns = "bytes,request"}, error);
    for (guint64 first = 0; result != NULL && first < tl_result_get_count(result); first += ROWS_PER_READ) {
        g_autoptr(TlTable) rows = tl_result_read(result, first, ROWS_PER_READ, finder->task, error);
        if (rows == NULL)
            return FALSE;
        for (guint row = 0; row < tl_table_get_n_rows(rows); row++) {
            gboolean is_wanted = constructor == NULL;
            g_autofree char *method = dup_method(finder, tl_table_get_id(rows, row), constructor, &is_wanted);
            TlCell bytes = tl_table_get_cell(rows, row, 0);
            if (!is_wanted || bytes.kind == TL_CELL_NULL)
                continue;
            tally->all.count++;
            tally->all.bytes += (double)bytes.count;
            add_sample(tally->methods, g_steal_pointer(&method), (double)bytes.count);
            add_sample(tally->requests, dup_request(finder, tl_table_get_cell(rows, row, 1)), (double)bytes.count);
        }
    }
    return result != NULL;
}

static char *dup_main_name(GHashTable *sums, const Tally *tally, double leaked_bytes)
{
    GHashTableIter iter;
    gpointer name, sum;
    g_hash_table_iter_init(&iter, sums);
    while (g_hash_table_iter_next(&iter, &name, &sum))
        if (*(char *)name != '\0' &&
            tally->all.bytes - ((Samples *)sum)->bytes < MIN(tally->all.bytes, leaked_bytes) / 2)
            return g_strdup(name);
    return NULL;
}

/* It is high if the methods whose objects may all have stayed cannot explain half of the leak. */
static TlTurnover find_turnover(const Tally *tally, double leaked_bytes)
{
    double modest_bytes = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tally->methods);
    for (gpointer value; g_hash_table_iter_next(&iter, NULL, &value);) {
        const Samples *sum = value;
        /* The lower 95% limit of a Poisson count n is about (√n − 1)². */
        double least_bytes = sum->bytes * pow(1 - 1 / sqrt((double)sum->count), 2);
        modest_bytes += least_bytes < HIGH_TURNOVER * leaked_bytes ? sum->bytes : 0;
    }
    return modest_bytes < MIN(tally->all.bytes, leaked_bytes) / 2 ? TL_TURNOVER_HIGH : TL_TURNOVER_LOW;
}

/* Adds what the samples of one type tell. A place that is known already stays. */
static gboolean try_type(const Finder *finder, const char *type, const char *constructor, double leaked_bytes,
                         TlAllocationSite *site, GError **error)
{
    const char *where = type != NULL ? find_query(finder, type) : NULL;
    if (where == NULL)
        return TRUE;
    g_autoptr(GHashTable) methods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) requests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Tally tally = {methods, requests};
    if (!add_samples(finder, where, constructor, &tally, error))
        return FALSE;
    if (tally.all.count < LEAST_SAMPLES)
        return TRUE;
    if (site->turnover != TL_TURNOVER_HIGH)
        site->turnover = find_turnover(&tally, leaked_bytes);
    if (site->method == NULL && site->request == NULL) {
        site->method = dup_main_name(methods, &tally, leaked_bytes);
        site->request = dup_main_name(requests, &tally, leaked_bytes);
    }
    return TRUE;
}

gboolean tl_allocation_site_find(TlAllocationSite *site, TlTrace *trace, guint32 process, TlStretch range,
                                 const TlLeak *leak, const TlTask *task, GError **error)
{
    if (!tl_table_is_available(&tl_allocations_table, trace))
        return TRUE;
    g_autoptr(TlFilter) filter = tl_filter_new();
    tl_filter_set_process(filter, trace, process);
    filter->start = range.start;
    filter->end = range.end;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    Finder finder = {trace, task, filter, .reader = reader, .frames = frames};
    g_autoptr(TlResult) by_type =
        query_samples(&finder, NULL, (TlQuery){.group_by = "type", .columns = "type,query"}, error);
    g_autoptr(TlTable) types = finder.types =
        by_type != NULL ? tl_result_read(by_type, 0, (guint)tl_result_get_count(by_type), task, error) : NULL;
    g_autoptr(TlSymbolizer) symbolizer = finder.symbolizer =
        types != NULL ? tl_symbolizer_obtain(trace, task, error) : NULL;
    g_autofree char *constructor = g_strconcat(leak->type, "..ctor", NULL);
    if (symbolizer == NULL || !try_type(&finder, leak->type, NULL, leak->bytes, site, error) ||
        !try_type(&finder, leak->part, constructor, leak->part_bytes, site, error))
        return FALSE;
    site->is_of_part = site->turnover == TL_TURNOVER_UNKNOWN;
    return !site->is_of_part || try_type(&finder, leak->part, NULL, leak->part_bytes, site, error);
}

void tl_allocation_site_clear(TlAllocationSite *site)
{
    g_free(site->method);
    g_free(site->request);
}
