#include "import/perf/decoder.h"

#include "base/hash.h"
#include "import/perf/deferred.h"
#include "import/perf/side-band.h"
#include "import/perf/tasks.h"

#define NO_TYPE G_MAXUINT32
#define MISC_LOST_TO_FILTER (1 << 15)
#define OFF_CPU_TIME (G_MAXUINT64 << 32) /* perf record --off-cpu numbers its totals from here, in place of a time */

typedef struct {
    gboolean is_known;
    guint32 type;
    const TlPerfTracepoint *tracepoint;
    gboolean measures_cpu;
} SampleType;

/* Of the CPU samples. */
typedef struct {
    guint64 first;
    gboolean are_uneven;
    gboolean are_ns;
    double sum;
    double sum_of_squares;
} Periods;

struct TlPerfDecoder {
    const TlPerfSetup *setup;
    TlSink *sink;
    guint32 source;
    guint64 time_zero;
    gint64 start; /* of the source, on the trace's axis like the other times */
    gint64 now;
    gint64 latest;
    TlPerfTasks *tasks;
    TlPerfDeferred *deferred;

    GArray *sample_types; /* SampleType, by attr */
    GArray *member_types; /* the same, for the samples that an event gets from the leader of its group */
    GArray *counts;       /* guint64: the last value read of each counter */
    TlIdMap count_ids;    /* from a counter's key to its index + 1 */
    Periods periods;
    guint32 kind_types[TL_PERF_N_KINDS];
    guint32 damaged_type;

    guint64 n_damaged;
    guint64 n_throttled;
    guint64 n_lost_in_rings;
    guint64 n_lost_in_totals;
    gboolean lacks_formats;
    gboolean lacks_times;
    gboolean has_call_chains;
    gboolean lacks_call_chains;

    gint64 last_on_cpu[TL_MAX_CPUS];
    TlPerfSample sample;
};

TlPerfDecoder *tl_perf_decoder_new(const TlPerfSetup *setup, TlSink *sink, guint32 source, TlTracker *tracker,
                                   guint64 time_zero)
{
    TlPerfDecoder *decoder = g_new0(TlPerfDecoder, 1);
    decoder->setup = setup;
    decoder->sink = sink;
    decoder->source = source;
    decoder->time_zero = time_zero;
    decoder->start = decoder->now = decoder->latest = tl_catalog_get_source(sink->catalog, source)->start;
    decoder->tasks = tl_perf_tasks_new(setup, sink, source, tracker);
    decoder->sample_types = g_array_new(FALSE, TRUE, sizeof(SampleType));
    decoder->member_types = g_array_new(FALSE, TRUE, sizeof(SampleType));
    decoder->counts = g_array_new(FALSE, TRUE, sizeof(guint64));
    decoder->deferred = tl_perf_deferred_new(sink);
    decoder->damaged_type = NO_TYPE;
    for (guint i = 0; i < TL_PERF_N_KINDS; i++)
        decoder->kind_types[i] = NO_TYPE;
    for (guint i = 0; i < TL_MAX_CPUS; i++)
        decoder->last_on_cpu[i] = decoder->start;
    return decoder;
}

void tl_perf_decoder_free(TlPerfDecoder *decoder)
{
    tl_perf_tasks_free(decoder->tasks);
    tl_perf_deferred_free(decoder->deferred);
    g_array_unref(decoder->sample_types);
    g_array_unref(decoder->member_types);
    g_array_unref(decoder->counts);
    tl_id_map_clear(&decoder->count_ids);
    g_free(decoder);
}

/* NO_TYPE if the catalog is full. */
static guint32 add_type(TlPerfDecoder *decoder, const char *provider, guint32 id, TlTypeFlags flags, const char *layout)
{
    TlEventType type = {
        .kind = TL_KEY_ID,
        .provider = provider,
        .id = (gint32)id,
        .opcode = -1,
        .level = -1,
        .pointer_size = 8, /* records hold addresses in 64 bits on every machine */
        .flags = flags,
        .layout = layout,
    };
    TlCatalog *catalog = decoder->sink->catalog;
    return catalog->types->len < TL_MAX_TYPES ? tl_catalog_add_type(catalog, &type) : NO_TYPE;
}

/* Tracepoints have no part in this: without a call chain they have no stack at all. */
static void note_call_chains(TlPerfDecoder *decoder, const TlPerfAttr *attr)
{
    gboolean has_chain = (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0;
    decoder->has_call_chains |= has_chain;
    decoder->lacks_call_chains |= !has_chain && attr->type != PERF_TYPE_TRACEPOINT;
    TlSource *source = tl_catalog_get_source(decoder->sink->catalog, decoder->source);
    source->flags &= ~TL_SOURCE_HAS_CALL_CHAINS;
    if (decoder->has_call_chains && !decoder->lacks_call_chains)
        source->flags |= TL_SOURCE_HAS_CALL_CHAINS;
}

static SampleType make_sample_type(TlPerfDecoder *decoder, const TlPerfAttr *attr)
{
    const TlPerfTracepoint *tracepoint = tl_perf_setup_find_tracepoint(decoder->setup, attr);
    const char *provider = tracepoint != NULL ? tl_perf_tracepoint_get_system(tracepoint) : "perf";
    guint32 id = tracepoint != NULL ? tl_perf_tracepoint_get_id(tracepoint) : PERF_RECORD_SAMPLE;
    g_autofree char *name = tracepoint != NULL ? g_strdup(tl_perf_tracepoint_get_name(tracepoint))
                                               : tl_perf_setup_dup_name(decoder->setup, attr);
    g_autofree char *layout = tl_perf_sample_dup_layout(attr, tracepoint, provider, name, id);

    gboolean measures_cpu = tl_perf_setup_measures_cpu(decoder->setup, attr);
    if (measures_cpu) {
        tl_catalog_get_source(decoder->sink->catalog, decoder->source)->sample_interval =
            tl_perf_attr_get_interval(attr);
        decoder->periods.are_ns = tl_perf_attr_is_clock(attr);
    }
    note_call_chains(decoder, attr);
    decoder->lacks_formats |= attr->type == PERF_TYPE_TRACEPOINT && tracepoint == NULL;
    decoder->lacks_times |= !(attr->sample_type & PERF_SAMPLE_TIME);
    TlTypeFlags flags = TL_TYPE_SAMPLE | (measures_cpu ? TL_TYPE_CPU_SAMPLE : 0);
    return (SampleType){TRUE, add_type(decoder, provider, id, flags, layout), tracepoint, measures_cpu};
}

static SampleType make_member_type(TlPerfDecoder *decoder, const TlPerfAttr *attr)
{
    g_autofree char *name = tl_perf_setup_dup_name(decoder->setup, attr);
    g_autofree char *layout = tl_perf_sample_dup_member_layout(name);
    return (SampleType){.is_known = TRUE,
                        .type = add_type(decoder, "perf", PERF_RECORD_SAMPLE, TL_TYPE_SAMPLE, layout)};
}

static SampleType get_type(TlPerfDecoder *decoder, const TlPerfAttr *attr, gboolean is_member)
{
    GArray *types = is_member ? decoder->member_types : decoder->sample_types;
    if (G_UNLIKELY(attr->index >= types->len))
        g_array_set_size(types, attr->index + 1);
    SampleType *type = &g_array_index(types, SampleType, attr->index);
    if (G_UNLIKELY(!type->is_known))
        *type = is_member ? make_member_type(decoder, attr) : make_sample_type(decoder, attr);
    return *type;
}

static void note_period(Periods *periods, guint64 period)
{
    if (periods->sum == 0)
        periods->first = period;
    periods->are_uneven |= period != periods->first;
    periods->sum += (double)period;
    periods->sum_of_squares += (double)period * (double)period;
}

static void write_sample(TlPerfDecoder *decoder, SampleType type, gint32 tid, TlEvent *event)
{
    if (type.measures_cpu)
        note_period(&decoder->periods, decoder->sample.period);
    event->type = type.type;
    tl_perf_deferred_add_sample(decoder->deferred, tid, event, &decoder->sample);
}

/* How much a counter has grown since it was last read. Each thread has its own copy of an inherited counter. */
static guint64 take_growth(TlPerfDecoder *decoder, const TlPerfOrigin *origin, guint64 id, guint64 value)
{
    guint64 key = origin->attr->is_inherited ? tl_hash_mix(tl_hash_mix(0, id), (guint32)origin->tid) : id;
    if (tl_id_map_get(&decoder->count_ids, key) == 0)
        tl_id_map_set(&decoder->count_ids, key, g_array_set_size(decoder->counts, decoder->counts->len + 1)->len);
    guint64 *last = &g_array_index(decoder->counts, guint64, tl_id_map_get(&decoder->count_ids, key) - 1);
    guint64 growth = value >= *last ? value - *last : value; /* a new thread with an old id starts again */
    *last = value;
    return growth;
}

/* As in perf script, each counter that has grown gets a sample, with the growth as its period. The first is that of the
 * event which took the sample. */
static void write_group(TlPerfDecoder *decoder, const TlPerfRecord *record, const TlPerfOrigin *origin, TlEvent *event)
{
    TlPerfSample *sample = &decoder->sample;
    guint64 id, value;
    for (guint i = 0; tl_perf_sample_next_counter(sample, origin->attr, &id, &value); i++) {
        const TlPerfAttr *attr = tl_perf_setup_find_id(decoder->setup, id);
        gboolean is_member = attr != NULL && (attr != origin->attr || i > 0);
        if (attr == NULL && i > 0)
            continue;
        sample->period = take_growth(decoder, origin, id, value);
        if (sample->period == 0)
            continue;
        if (is_member)
            tl_perf_sample_make_member(sample, record);
        else if (sample->stored_period != NULL)
            tl_perf_put(sample->stored_period, sample->period, 8);
        SampleType type = get_type(decoder, is_member ? attr : origin->attr, is_member);
        if (type.type != NO_TYPE)
            write_sample(decoder, type, origin->tid, event);
    }
}

static gboolean add_sample(TlPerfDecoder *decoder, const TlPerfRecord *record, const TlPerfOrigin *origin,
                           TlEvent *event)
{
    const TlPerfAttr *attr = origin->attr;
    SampleType type = get_type(decoder, attr, FALSE);
    TlPerfSample *sample = &decoder->sample;
    if (type.type == NO_TYPE || !tl_perf_sample_read(sample, attr, type.tracepoint, record))
        return FALSE;
    gboolean has_stack =
        sample->n_frames > 0 || sample->ip != 0 || sample->cookie != 0 || attr->sample_type & PERF_SAMPLE_STACK_USER;
    if (!sample->in_interrupt)
        event->thread = tl_perf_tasks_note_sample(decoder->tasks, origin, has_stack, type.measures_cpu);
    if (tl_cursor_left(&sample->counters) > 0)
        write_group(decoder, record, origin, event);
    else
        write_sample(decoder, type, origin->tid, event);
    return TRUE;
}

static guint64 add_capped(guint64 a, guint64 b)
{
    return a + b >= a ? a + b : G_MAXUINT64;
}

static void add_loss(TlPerfDecoder *decoder, guint64 count, gint64 start, gint64 end, const char *detail)
{
    TlFault fault = {TL_FAULT_LOST_EVENTS, decoder->source, count, MIN(start, end), end, detail};
    if (count > 0)
        tl_catalog_add_fault(decoder->sink->catalog, &fault);
}

static void follow_losses(TlPerfDecoder *decoder, const TlPerfRecord *record, const TlPerfOrigin *origin,
                          const TlEvent *event)
{
    TlCursor body = record->body;
    if (record->type == PERF_RECORD_THROTTLE) {
        decoder->n_throttled++;
    } else if (record->type == PERF_RECORD_LOST) {
        /* The kernel reports a loss once the ring has room again, so it began after that ring's last record. */
        tl_cursor_take(&body, 8);
        guint64 count = tl_cursor_u64(&body);
        decoder->n_lost_in_rings = add_capped(decoder->n_lost_in_rings, count);
        add_loss(decoder, count, event->cpu != TL_NO_CPU ? decoder->last_on_cpu[event->cpu] : decoder->now, event->time,
                 N_("a ring buffer was full"));
    } else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_LOST_TO_FILTER)) {
        /* Records without a time are totals that perf adds at the end, and include what the rings have reported. */
        if (origin->time == 0)
            decoder->n_lost_in_totals = add_capped(decoder->n_lost_in_totals, tl_cursor_u64(&body));
        else
            add_loss(decoder, tl_cursor_u64(&body), event->time, event->time, N_("the processor dropped samples"));
    }
}

static gboolean add_side_band(TlPerfDecoder *decoder, const TlPerfRecord *record, const TlPerfOrigin *origin,
                              TlEvent *event)
{
    guint kind = tl_perf_side_band_get_kind(record);
    if (G_UNLIKELY(decoder->kind_types[kind] == NO_TYPE)) {
        g_autofree char *layout = tl_perf_side_band_dup_layout(kind);
        decoder->kind_types[kind] = add_type(decoder, "perf", record->type, 0, layout);
    }
    gssize size = tl_perf_side_band_pack(record, decoder->sample.payload);
    if (size < 0 || decoder->kind_types[kind] == NO_TYPE)
        return FALSE;
    event->type = decoder->kind_types[kind];
    event->size = (guint32)size;
    event->thread = tl_perf_tasks_follow(decoder->tasks, record, origin, origin->time != 0 ? event->time : TL_NO_TIME);
    follow_losses(decoder, record, origin, event);
    if (record->type == TL_PERF_RECORD_CALLCHAIN_DEFERRED)
        tl_perf_deferred_add_user_frames(decoder->deferred, origin->tid, record->body);
    tl_sink_add_event(decoder->sink, event);
    return TRUE;
}

static void add_damaged(TlPerfDecoder *decoder, const TlPerfRecord *record)
{
    decoder->n_damaged++;
    if (decoder->damaged_type == NO_TYPE)
        decoder->damaged_type =
            add_type(decoder, "perf", 0, 0, "provider perf\nevent 0 v0 Damaged type:u32 data:bin\n");
    guint8 *payload = decoder->sample.payload;
    TlEvent event = {
        .time = decoder->now,
        .type = decoder->damaged_type,
        .cpu = TL_NO_CPU,
        .source = (guint16)decoder->source,
        .payload = payload,
        .size = (guint32)(tl_perf_put_bytes(tl_perf_put(payload, record->type, 4), record->body) - payload),
    };
    if (event.type != NO_TYPE)
        tl_sink_add_event(decoder->sink, &event);
}

static gint64 place_time(const TlPerfDecoder *decoder, guint64 time)
{
    if (G_UNLIKELY(time >= OFF_CPU_TIME))
        return decoder->latest;
    gint64 since_zero = (gint64)(time - decoder->time_zero);
    gint64 placed = decoder->start + CLAMP(since_zero, -TL_MAX_TIME, TL_MAX_TIME);
    return CLAMP(placed, -TL_MAX_TIME, TL_MAX_TIME);
}

void tl_perf_decoder_add(TlPerfDecoder *decoder, TlPerfRecord record)
{
    TlPerfRecord trimmed = record;
    TlPerfOrigin origin;
    if (record.body.failed || record.type >= TL_PERF_N_RECORD_TYPES ||
        !tl_perf_setup_read_origin(decoder->setup, &trimmed, &origin)) {
        add_damaged(decoder, &record);
        return;
    }
    TlEvent event = {
        .time = origin.time != 0 ? place_time(decoder, origin.time) : decoder->now,
        .cpu = (guint32)origin.cpu < TL_MAX_CPUS ? (guint16)origin.cpu : TL_NO_CPU,
        .source = (guint16)decoder->source,
        .payload = decoder->sample.payload,
    };
    if (record.type == PERF_RECORD_SAMPLE ? !add_sample(decoder, &trimmed, &origin, &event)
                                          : !add_side_band(decoder, &trimmed, &origin, &event)) {
        add_damaged(decoder, &record);
        return;
    }
    decoder->now = event.time;
    decoder->latest = MAX(decoder->latest, event.time);
    if (event.cpu != TL_NO_CPU)
        decoder->last_on_cpu[event.cpu] = event.time;
}

/* The period that stands for one sample interval, or 0 if all periods are equal. A clock's period is a time. For
 * cycles, the kernel adjusts the period until samples come at the frequency asked for, so it is the period at which
 * most cycles were sampled: the mean of the periods, each weighted by itself. */
static guint64 get_sample_period(const Periods *periods, gint64 interval)
{
    if (!periods->are_uneven)
        return 0;
    return periods->are_ns ? (guint64)interval : (guint64)CLAMP(periods->sum_of_squares / periods->sum + 0.5, 1, 1e18);
}

void tl_perf_decoder_finish(TlPerfDecoder *decoder)
{
    TlCatalog *catalog = decoder->sink->catalog;
    guint32 index = decoder->source;
    TlSource *source = tl_catalog_get_source(catalog, index);
    source->end = MAX(source->end, decoder->latest);
    source->sample_period = get_sample_period(&decoder->periods, source->sample_interval);
    tl_perf_deferred_flush(decoder->deferred);

    if (decoder->n_lost_in_totals > decoder->n_lost_in_rings)
        add_loss(decoder, decoder->n_lost_in_totals - decoder->n_lost_in_rings, TL_NO_TIME, TL_NO_TIME,
                 N_("a ring buffer was full"));
    if (decoder->n_damaged > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, index, decoder->n_damaged, "%s",
                              N_("records that do not match their event are listed as perf/Damaged"));
    if (decoder->lacks_formats)
        tl_catalog_note_fault(
            catalog, TL_FAULT_WARNING, index, 1, "%s",
            N_("The recording lacks the formats of some tracepoints, so their fields are shown as bytes."));
    if (decoder->lacks_times)
        tl_catalog_note_fault(catalog, TL_FAULT_NOTE, index, 1, "%s",
                              N_("Samples were recorded without times. Use perf record -T to get them."));
    if (decoder->n_throttled > 0)
        tl_catalog_note_fault(
            catalog, TL_FAULT_NOTE, index, decoder->n_throttled, "%s",
            N_("The kernel paused sampling because it took too much time; see the perf/Throttle events."));
}
