#include "analysis/schedule/track.h"

#include "base/search.h"

#define CHUNK_MARKS 32
#define CHUNKS_PER_USE 16 /* of the store, in a pass */
#define MAX_MARKS (1u << 31)

typedef struct {
    guint32 offset;
    guint32 kind : 3;
    guint32 detail : 29;
} Mark;

/* The states that are summed; the rest of the time is unknown. No track is both blocked and idle. */
enum {
    SUM_RUNNING,
    SUM_READY,
    SUM_RESTING,
    N_SUMS
};

typedef struct {
    gint64 time;
    gint64 before[N_SUMS];
    guint32 first;
} Chunk;

struct TlSpanList {
    Mark *marks;
    Chunk *chunks;
    guint32 n_marks;
    guint32 n_chunks;
    guint32 mark_room;
    guint32 chunk_room;
    gint64 end;
    gint64 sums[N_SUMS];
    TlCpuBasis basis;
    guint32 thread;
    guint16 cpu;
    const GArray *waits;
    TlSpanStore *store;
};

static const guint8 sum_of_kind[] = {
    [TL_MARK_UNKNOWN] = N_SUMS,      [TL_MARK_RUNNING] = SUM_RUNNING, [TL_MARK_WOKEN] = SUM_READY,
    [TL_MARK_PREEMPTED] = SUM_READY, [TL_MARK_BLOCKED] = SUM_RESTING, [TL_MARK_IDLE] = SUM_RESTING,
};

TlSpanList *tl_span_list_new(TlCpuBasis basis, guint32 thread, guint16 cpu, const GArray *waits, TlSpanStore *store)
{
    TlSpanList *track = g_new(TlSpanList, 1);
    *track =
        (TlSpanList){.end = G_MININT64, .basis = basis, .thread = thread, .cpu = cpu, .waits = waits, .store = store};
    return track;
}

void tl_span_list_free(TlSpanList *track)
{
    if (track == NULL)
        return;
    tl_span_store_trim(track->store, track->marks, 0);
    tl_span_store_trim(track->store, track->chunks, 0);
    g_free(track);
}

TlSpanList *tl_span_list_transfer(TlMemoFile *file, const TlSpanList *track, const GArray *waits, TlSpanStore *store)
{
    if (!tl_memo_file_number(file, track != NULL))
        return NULL;
    TlSpanList copy = track != NULL ? *track : (TlSpanList){0};
    tl_memo_file_value(file, copy);
    copy.marks = tl_span_store_transfer(store, file, copy.marks, copy.n_marks * sizeof(Mark));
    copy.chunks = tl_span_store_transfer(store, file, copy.chunks, copy.n_chunks * sizeof(Chunk));
    copy.waits = waits;
    copy.store = store;
    return track != NULL ? (TlSpanList *)track : g_memdup2(&copy, sizeof copy);
}

const TlSpanList *tl_span_list_get_empty(void)
{
    static const TlSpanList empty;
    return &empty;
}

static gboolean needs_chunk(const TlSpanList *track, gint64 time)
{
    if (track->n_chunks == 0)
        return TRUE;
    const Chunk *last = &track->chunks[track->n_chunks - 1];
    return track->n_marks - last->first == CHUNK_MARKS || time - last->time > G_MAXUINT32;
}

static void add_mark(TlSpanList *track, gint64 time, TlMarkKind kind, guint32 detail)
{
    if (needs_chunk(track, time)) {
        if (track->n_chunks == track->chunk_room)
            track->chunks = tl_span_store_grow(track->store, track->chunks, &track->chunk_room, sizeof(Chunk));
        tl_span_store_note_use(track->store);
        track->chunks[track->n_chunks++] =
            (Chunk){time, {track->sums[0], track->sums[1], track->sums[2]}, track->n_marks};
    }
    if (track->n_marks == track->mark_room)
        track->marks = tl_span_store_grow(track->store, track->marks, &track->mark_room, sizeof(Mark));
    track->marks[track->n_marks++] = (Mark){(guint32)(time - track->chunks[track->n_chunks - 1].time), kind, detail};
}

static void lengthen(TlSpanList *track, gint64 start, gint64 end, TlMarkKind kind)
{
    if (sum_of_kind[kind] != N_SUMS)
        track->sums[sum_of_kind[kind]] += end - start;
    track->end = end;
}

void tl_span_list_add(TlSpanList *track, gint64 start, gint64 end, TlMarkKind kind, guint32 detail)
{
    start = MAX(start, track->end);
    /* A wake-up that takes no time is kept, since it names the waker of the span before it. */
    gboolean names_waker = kind == TL_MARK_WOKEN && detail != 0 && end == track->end;
    if ((end <= start && !names_waker) || track->n_marks >= MAX_MARKS)
        return;
    if (track->n_marks > 0 && start > track->end)
        add_mark(track, track->end, TL_MARK_UNKNOWN, 0);
    add_mark(track, start, kind, detail);
    lengthen(track, start, end, kind);
}

void tl_span_list_add_joined(TlSpanList *track, gint64 start, gint64 end, TlMarkKind kind, guint32 detail, gint64 slack)
{
    const Mark *last = track->n_marks > 0 ? &track->marks[track->n_marks - 1] : NULL;
    gboolean is_near = last != NULL && start - track->end <= slack;
    if (is_near && last->kind == kind && last->detail == detail)
        lengthen(track, track->end, MAX(end, track->end), kind);
    else
        tl_span_list_add(track, is_near ? track->end : start, end, kind, detail);
}

void tl_span_list_add_moment(TlSpanList *track, gint64 time)
{
    track->end = MAX(track->end, time);
    if (track->n_marks < MAX_MARKS)
        add_mark(track, track->end, TL_MARK_UNKNOWN, 0);
}

void tl_span_list_trim(TlSpanList *track)
{
    if (track == NULL)
        return;
    track->mark_room = track->n_marks;
    track->chunk_room = track->n_chunks;
    track->marks = tl_span_store_trim(track->store, track->marks, track->n_marks * sizeof(Mark));
    track->chunks = tl_span_store_trim(track->store, track->chunks, track->n_chunks * sizeof(Chunk));
}

TlCpuBasis tl_span_list_get_basis(const TlSpanList *track)
{
    return track->n_marks > 0 ? track->basis : TL_BASIS_NONE;
}

guint32 tl_span_list_get_size(const TlSpanList *track)
{
    return track->n_marks;
}

gboolean tl_span_list_get_range(const TlSpanList *track, gint64 *start, gint64 *end)
{
    if (track->n_marks == 0)
        return FALSE;
    tl_span_store_note_use(track->store);
    *start = track->chunks[0].time;
    *end = track->end;
    return TRUE;
}

/* The last chunk that starts at or before `time`, or else the first. */
static guint32 find_chunk(const TlSpanList *track, gint64 time)
{
    tl_span_store_note_use(track->store);
    gsize n_started = TL_PARTITION_POINT(track->n_chunks, i, track->chunks[i].time <= time);
    return (guint32)MAX(n_started, 1) - 1;
}

static guint32 get_chunk_end(const TlSpanList *track, guint32 chunk)
{
    return chunk + 1 < track->n_chunks ? track->chunks[chunk + 1].first : track->n_marks;
}

/* The last mark at or before `time`, or else the first. The track is not empty. */
static TlSpanIter find_mark(const TlSpanList *track, gint64 time)
{
    guint32 index = find_chunk(track, time);
    const Chunk *chunk = &track->chunks[index];
    guint32 mark = chunk->first, end = get_chunk_end(track, index);
    while (mark + 1 < end && chunk->time + track->marks[mark + 1].offset <= time)
        mark++;
    return (TlSpanIter){track, index, mark};
}

static gint64 get_time(const TlSpanIter *iter)
{
    const TlSpanList *track = iter->track;
    return iter->mark < track->n_marks ? track->chunks[iter->chunk].time + track->marks[iter->mark].offset : track->end;
}

static guint64 count_before(const TlSpanList *track, gint64 time)
{
    return track->n_marks > 0 && track->chunks[0].time < time ? find_mark(track, time - 1).mark + 1 : 0;
}

guint64 tl_span_list_count_moments(const TlSpanList *track, gint64 start, gint64 end)
{
    return start < end ? count_before(track, end) - count_before(track, start) : 0;
}

TlSpanIter tl_span_list_seek(const TlSpanList *track, gint64 time)
{
    return track->n_marks > 0 && time < track->end ? find_mark(track, time) : (TlSpanIter){track, 0, track->n_marks};
}

static void describe(const TlSpanList *track, const Mark *mark, TlSpan *span)
{
    static const TlSpanState states[] = {TL_SPAN_UNKNOWN, TL_SPAN_RUNNING, TL_SPAN_READY,
                                         TL_SPAN_READY,   TL_SPAN_BLOCKED, TL_SPAN_IDLE};
    span->state = states[mark->kind];
    span->preempted = mark->kind == TL_MARK_PREEMPTED;
    if (mark->kind == TL_MARK_RUNNING && track->thread != 0) {
        span->cpu = (guint16)mark->detail;
    } else if (mark->kind == TL_MARK_RUNNING) {
        span->thread = mark->detail;
    } else if (mark->kind == TL_MARK_WOKEN) {
        span->waker = mark->detail;
    } else if (mark->kind == TL_MARK_PREEMPTED || mark->kind == TL_MARK_BLOCKED) {
        const TlWait *wait = &g_array_index(track->waits, TlWait, mark->detail);
        span->stack = wait->stack;
        span->reason = wait->reason;
        if (mark->kind == TL_MARK_BLOCKED && mark + 1 < track->marks + track->n_marks && mark[1].kind == TL_MARK_WOKEN)
            span->waker = mark[1].detail;
    }
}

gboolean tl_span_iter_next(TlSpanIter *iter, TlSpan *span)
{
    const TlSpanList *track = iter->track;
    while (iter->mark < track->n_marks) {
        const Mark *mark = &track->marks[iter->mark];
        gint64 start = get_time(iter);
        if (++iter->mark == get_chunk_end(track, iter->chunk) && ++iter->chunk % CHUNKS_PER_USE == 0)
            tl_span_store_note_use(track->store);
        gint64 end = get_time(iter);
        if (end > start) {
            *span = (TlSpan){.start = start, .end = end, .thread = track->thread, .cpu = track->cpu};
            describe(track, mark, span);
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_span_list_find(const TlSpanList *track, gint64 time, TlSpan *span)
{
    TlSpanIter iter = tl_span_list_seek(track, time);
    return tl_span_iter_next(&iter, span) && span->start <= time;
}

/* `time` is within the track. The last sum is scratch space for unknown marks. */
static void sum_before(const TlSpanList *track, gint64 time, gint64 sums[N_SUMS + 1])
{
    guint32 index = find_chunk(track, time);
    const Chunk *chunk = &track->chunks[index];
    const Mark *mark = track->marks + chunk->first, *end = track->marks + get_chunk_end(track, index);
    gint64 offset = time - chunk->time;
    memcpy(sums, chunk->before, sizeof chunk->before);
    sums[N_SUMS] = 0;
    for (; mark + 1 < end && mark[1].offset <= offset; mark++)
        sums[sum_of_kind[mark->kind]] += mark[1].offset - mark->offset;
    sums[sum_of_kind[mark->kind]] += offset - mark->offset;
}

void tl_span_list_get_totals(const TlSpanList *track, gint64 start, gint64 end, gint64 totals[TL_N_SPAN_STATES])
{
    memset(totals, 0, TL_N_SPAN_STATES * sizeof *totals);
    if (track->n_marks == 0)
        return;
    start = MAX(start, track->chunks[0].time);
    end = MIN(end, track->end);
    if (start >= end)
        return;

    gint64 before[N_SUMS + 1], after[N_SUMS + 1];
    sum_before(track, start, before);
    sum_before(track, end, after);
    gint64 resting = after[SUM_RESTING] - before[SUM_RESTING];
    totals[TL_SPAN_RUNNING] = after[SUM_RUNNING] - before[SUM_RUNNING];
    totals[TL_SPAN_READY] = after[SUM_READY] - before[SUM_READY];
    totals[track->thread != 0 ? TL_SPAN_BLOCKED : TL_SPAN_IDLE] = resting;
    totals[TL_SPAN_UNKNOWN] = end - start - totals[TL_SPAN_RUNNING] - totals[TL_SPAN_READY] - resting;
}
