#include "store/overlap/overlap.h"

#include "base/stage.h"
#include "base/text.h"
#include "store/block.h"
#include "store/copy.h"
#include "store/overlap/derived-merge.h"
#include "store/overlap/duplicates.h"

typedef struct Input Input;

/* Where an earlier input has the same recording. */
typedef struct {
    const Input *input; /* NULL if none has */
    guint32 source;
} Counterpart;

struct Input {
    TlTrace *trace;
    const char *name;
    guint8 *duplicates;        /* a bit for each event */
    Counterpart *counterparts; /* by source */
    TlSourceMatch *matches;    /* by source */
    guint64 n_repeated;        /* listed events among the duplicates */
    gint64 clock_shift;
};

struct TlOverlap {
    GArray *inputs; /* Input, in the order of copying */
};

gboolean tl_overlap_is_possible(const TlSource *first, const TlSource *second)
{
    if (!tl_guid_is_none(&first->origin) && !tl_guid_is_none(&second->origin))
        return tl_guid_equal(&first->origin, &second->origin);
    return g_str_equal(first->format, second->format) && first->start_utc == second->start_utc;
}

static const GPtrArray *get_sources(const Input *input)
{
    return tl_trace_get_catalog(input->trace)->sources;
}

/* Without origins, the sources that have the same name are paired first. */
static GArray *pair_sources(const Input *input, const Input *other)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(TlSourcePair));
    g_autofree guint8 *paired = g_new0(guint8, get_sources(input)->len);
    g_autofree guint8 *other_paired = g_new0(guint8, get_sources(other)->len);
    for (guint any_name = 0; any_name < 2; any_name++) {
        for (guint32 i = 0; i < get_sources(input)->len; i++) {
            for (guint32 k = 0; !paired[i] && k < get_sources(other)->len; k++) {
                const TlSource *a = get_sources(input)->pdata[i], *b = get_sources(other)->pdata[k];
                if (other_paired[k] || !tl_overlap_is_possible(a, b) || !(any_name || g_str_equal(a->name, b->name)))
                    continue;
                g_array_append_vals(pairs, &(TlSourcePair){i, k}, 1);
                paired[i] = other_paired[k] = TRUE;
            }
        }
    }
    return pairs;
}

static gboolean may_overlap_any(const GArray *inputs)
{
    for (guint i = 0; i < inputs->len; i++) {
        for (guint k = 0; k < i; k++) {
            g_autoptr(GArray) pairs = pair_sources(&g_array_index(inputs, Input, i), &g_array_index(inputs, Input, k));
            if (pairs->len > 0)
                return TRUE;
        }
    }
    return FALSE;
}

/* Lower is better: a whole recording before a selection, and then the less masked. */
static guint rank(const Input *input)
{
    guint worst = 0;
    for (guint i = 0; i < get_sources(input)->len; i++) {
        const TlSource *source = get_sources(input)->pdata[i];
        worst = MAX(worst, (source->selected_by != 0) * (TL_MASKING_REDACTED + 1U) + source->masking);
    }
    return worst;
}

static int compare_inputs(gconstpointer first, gconstpointer second)
{
    const Input *a = first, *b = second;
    if (rank(a) != rank(b))
        return rank(a) < rank(b) ? -1 : 1;
    guint64 in_a = tl_trace_get_n_listed(a->trace), in_b = tl_trace_get_n_listed(b->trace);
    return (in_a < in_b) - (in_a > in_b);
}

static gboolean is_same_recording(const TlSource *a, const TlSource *b, guint64 n_shared)
{
    return (!tl_guid_is_none(&a->origin) && !tl_guid_is_none(&b->origin)) || n_shared > 0 ||
           (a->start_utc != TL_NO_TIME && g_str_equal(a->name, b->name));
}

/* Whether `source` covers time before or after all of `counterpart`. Each has its own trace's axis. */
static gboolean reaches_beyond(const TlSource *source, const TlSource *counterpart)
{
    return (counterpart->kept_start != TL_NO_TIME &&
            (source->kept_start == TL_NO_TIME ||
             source->kept_start - source->start < counterpart->kept_start - counterpart->start)) ||
           (counterpart->kept_end != TL_NO_TIME &&
            (source->kept_end == TL_NO_TIME ||
             source->kept_end - source->start > counterpart->kept_end - counterpart->start));
}

static gboolean compare_events(Input *input, const Input *other, const TlTask *task, GError **error)
{
    gboolean is_earlier = other < input;
    if (!is_earlier && tl_trace_get_n_listed(input->trace) == tl_trace_get_n_events(input->trace))
        return TRUE;
    g_autoptr(GArray) pairs = pair_sources(input, other);
    if (!tl_duplicates_mark(input->trace, other->trace, is_earlier, (TlSourcePair *)(void *)pairs->data, pairs->len,
                            input->duplicates, task, error))
        return FALSE;
    for (guint i = 0; is_earlier && i < pairs->len; i++) {
        const TlSourcePair *pair = &g_array_index(pairs, TlSourcePair, i);
        const TlSource *source = get_sources(input)->pdata[pair->source];
        const TlSource *counterpart = get_sources(other)->pdata[pair->other_source];
        if (input->counterparts[pair->source].input != NULL || !is_same_recording(source, counterpart, pair->n_shared))
            continue;
        input->counterparts[pair->source] = (Counterpart){other, pair->other_source};
        /* Even with no new events, a selection of other processes extends the time that those are covered. */
        input->matches[pair->source].adds_something =
            reaches_beyond(source, counterpart) ||
            source->selected_by & counterpart->selected_by & TL_SELECTED_BY_PROCESS;
    }
    return TRUE;
}

static gboolean is_duplicate(const Input *input, guint64 position)
{
    return input->duplicates[position / 8] >> position % 8 & 1;
}

static gboolean has_counterpart(const Input *input)
{
    for (guint i = 0; i < get_sources(input)->len; i++)
        if (input->counterparts[i].input != NULL)
            return TRUE;
    return FALSE;
}

/* Sets `n_repeated`, and `adds_something` of each source that has events of its own. */
static gboolean count_repeats(Input *input, const TlTask *task, GError **error)
{
    g_autoptr(TlBlock) block = tl_block_new();
    for (guint index = 0; index < tl_trace_get_n_blocks(input->trace); index++) {
        if (!tl_task_check(task, error))
            return FALSE;
        if (!tl_block_load(block, input->trace, index, TL_BLOCK_TYPE | TL_BLOCK_SOURCE))
            continue;
        guint64 first = tl_trace_get_block(input->trace, index)->first_event;
        for (guint row = 0; row < block->n_events; row++) {
            if (tl_trace_get_type(input->trace, block->type[row])->stored->flags & TL_TYPE_CONTEXT)
                continue;
            if (is_duplicate(input, first + row))
                input->n_repeated++;
            else
                input->matches[block->source[row]].adds_something = TRUE;
        }
    }
    return TRUE;
}

static void clear_input(gpointer data)
{
    Input *input = data;
    g_free(input->duplicates);
    g_free(input->counterparts);
    g_free(input->matches);
}

TlOverlap *tl_overlap_new(TlTrace *const *traces, const char *const *names, guint count, const TlTask *task,
                          GError **error)
{
    g_autoptr(TlOverlap) overlap = g_new(TlOverlap, 1);
    overlap->inputs = g_array_new(FALSE, FALSE, sizeof(Input));
    g_array_set_clear_func(overlap->inputs, clear_input);
    for (guint i = 0; i < count; i++) {
        guint n_sources = tl_trace_get_catalog(traces[i])->sources->len;
        Input input = {traces[i], names[i], g_malloc0(tl_trace_get_n_events(traces[i]) / 8 + 1),
                       g_new0(Counterpart, n_sources), g_new0(TlSourceMatch, n_sources)};
        g_array_append_val(overlap->inputs, input);
    }
    if (may_overlap_any(overlap->inputs))
        g_array_sort(overlap->inputs, compare_inputs);

    Input *inputs = (Input *)(void *)overlap->inputs->data;
    for (guint i = 0; i < count; i++) {
        TlStage stage;
        const TlTask *share = tl_stage_begin(&stage, task, (double)i / count, (double)(i + 1) / count);
        for (guint k = 0; k < count; k++)
            if (k != i && !compare_events(&inputs[i], &inputs[k], share, error))
                return NULL;
        if (has_counterpart(&inputs[i]) && !count_repeats(&inputs[i], share, error))
            return NULL;
    }
    return g_steal_pointer(&overlap);
}

void tl_overlap_free(TlOverlap *overlap)
{
    g_array_unref(overlap->inputs);
    g_free(overlap);
}

gboolean tl_overlap_shift(TlOverlap *overlap, const TlTrace *trace, gint64 ns, GError **error)
{
    for (guint i = 0; i < overlap->inputs->len; i++) {
        Input *input = &g_array_index(overlap->inputs, Input, i);
        if (has_counterpart(input))
            return tl_fail(error, TL_ERROR_USAGE,
                           _("%s holds part of the same recording as another file, so both need the same shift"),
                           input->name);
        input->clock_shift = input->trace == trace ? ns : input->clock_shift;
    }
    return TRUE;
}

static gboolean adds_something(const Input *input)
{
    for (guint i = 0; i < get_sources(input)->len; i++)
        if (input->counterparts[i].input == NULL || input->matches[i].adds_something)
            return TRUE;
    return FALSE;
}

TlTrace *tl_overlap_find_whole(const TlOverlap *overlap)
{
    for (guint i = 1; i < overlap->inputs->len; i++)
        if (adds_something(&g_array_index(overlap->inputs, Input, i)))
            return NULL;
    return g_array_index(overlap->inputs, Input, 0).trace;
}

static guint choose_unrepeated(guint block, guint16 *rows, gpointer data)
{
    const Input *input = data;
    const TlBlockSummary *summary = tl_trace_get_block(input->trace, block);
    guint count = 0;
    for (guint row = 0; row < summary->n_events; row++)
        if (!is_duplicate(input, summary->first_event + row))
            rows[count++] = (guint16)row;
    return count;
}

gboolean tl_overlap_copy(TlOverlap *overlap, TlWriter *writer, const TlTask *task, GError **error)
{
    TlSink *sink = tl_writer_get_sink(writer);
    g_autoptr(GArray) copied = g_array_new(FALSE, FALSE, sizeof(TlCopiedTrace));
    for (guint i = 0, count = overlap->inputs->len; i < count; i++) {
        Input *input = &g_array_index(overlap->inputs, Input, i);
        for (guint k = 0; k < get_sources(input)->len; k++) {
            const Counterpart *counterpart = &input->counterparts[k];
            input->matches[k].into =
                counterpart->input != NULL ? counterpart->input->matches[counterpart->source].into : TL_NEW_SOURCE;
        }
        if (!adds_something(input))
            continue;
        TlStage stage;
        if (!tl_copy_remainder(input->trace, &(TlSelection){choose_unrepeated, input}, input->matches,
                               input->clock_shift, sink,
                               tl_stage_begin(&stage, task, (double)i / count, (double)(i + 1) / count), error))
            return FALSE;
        gint64 shift = tl_catalog_get_source(sink->catalog, input->matches[0].into)->start -
                       ((const TlSource *)get_sources(input)->pdata[0])->start;
        g_array_append_vals(copied, &(TlCopiedTrace){input->trace, shift, input->duplicates}, 1);
    }
    TlTask silent = {task != NULL ? task->cancellable : NULL};
    return tl_derived_merge((const TlCopiedTrace *)(void *)copied->data, copied->len, writer, &silent, error);
}

void tl_overlap_add_notes(const TlOverlap *overlap, TlCatalog *catalog)
{
    for (guint i = 0; i < overlap->inputs->len; i++) {
        const Input *input = &g_array_index(overlap->inputs, Input, i);
        g_autofree char *count = tl_text_dup_count(input->n_repeated);
        if (has_counterpart(input))
            tl_catalog_note_fault(catalog, TL_FAULT_NOTE, 0, 0,
                                  N_("%s holds part of the same recording as another file. Each event that they share "
                                     "(%s in all) is counted once"),
                                  input->name, count);
    }
}
