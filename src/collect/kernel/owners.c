#include "collect/kernel/owners.h"

#include "base/timestamp.h"

#define MAX_STEPS 6
#define MIN_ENTRIES_TO_SWEEP 4096

/* How long an entry is kept after its latest record, once there are many. */
#define ENDED_LIFE_NS (100 * TL_NS_PER_MS)
#define OPEN_LIFE_NS (120 * TL_NS_PER_SECOND)

typedef struct {
    const char *creations[3];
    const char *steps[MAX_STEPS + 1]; /* in the order in which they happen */
    guint end;                        /* each one reaches a step from this to `last_end`, and has then ended */
    guint last_end;
    const char *key_fields[3];
} Family;

static const Family families[] = {
    {
        /* A front merge gives a request a new first sector. */
        .creations = {"block:block_getrq", "block:block_bio_frontmerge"},
        .steps = {"block:block_rq_insert", "block:block_rq_issue", "block:block_rq_requeue", "block:block_rq_complete",
                  "block:block_rq_error", "block:block_io_done"},
        .end = 3,
        .last_end = 3,
        .key_fields = {"dev", "sector"},
    },
    {
        /* Some kernels report a cancellation before each expiry too. */
        .creations = {"timer:hrtimer_start"},
        .steps = {"timer:hrtimer_cancel", "timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit"},
        .end = 0,
        .last_end = 1,
        .key_fields = {"hrtimer"},
    },
};

/* Several requests for one sector may be under way. Each accounts for one record of each step. */
typedef struct {
    guint64 key;
    guint64 time; /* of the latest record */
    const Family *family;
    gint32 pid;
    gint32 tid;
    guint n_created;
    guint n_steps[MAX_STEPS];
} Entry;

struct TlOwners {
    GHashTable *entries; /* a set of Entry, by key */
    guint sweep_at;
};

TlOwners *tl_owners_new(void)
{
    TlOwners *owners = g_new(TlOwners, 1);
    *owners = (TlOwners){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL), MIN_ENTRIES_TO_SWEEP};
    return owners;
}

void tl_owners_free(TlOwners *owners)
{
    g_hash_table_unref(owners->entries);
    g_free(owners);
}

static void add_part(TlKernelEvents *events, const char *name, TlKernelRole role, guint family, guint step)
{
    TlKernelEvent *event = tl_kernel_events_add_tracepoint(events, name, NULL);
    if (event == NULL)
        return;
    event->role = role;
    event->family = family;
    event->step = step;
}

void tl_owners_add_event(TlKernelEvents *events, TlKernelEvent *event)
{
    for (guint index = 0; index < G_N_ELEMENTS(families); index++) {
        const Family *family = &families[index];
        for (guint step = 0; family->steps[step] != NULL; step++) {
            if (!g_str_equal(event->name, family->steps[step]))
                continue;
            add_part(events, event->name, TL_ROLE_STEP, index, step);
            for (guint end = family->end; end <= family->last_end; end++)
                add_part(events, family->steps[end], TL_ROLE_STEP, index, end);
            for (guint i = 0; family->creations[i] != NULL; i++)
                add_part(events, family->creations[i], TL_ROLE_CREATION, index, 0);
        }
    }
}

static guint64 read_key(const TlKernelEvent *event, TlCursor data)
{
    guint64 key = event->family;
    for (const char *const *name = families[event->family].key_fields; *name != NULL; name++) {
        TlCursor field = tl_perf_tracepoint_find_field(event->tracepoint, *name, data);
        guint64 value = tl_cursor_left(&field) == 8 ? tl_cursor_u64(&field) : tl_cursor_u32(&field);
        /* A flush has no sector, which some tracepoints give as 0 and some as -1. */
        key = tl_hash_mix(key, value == G_MAXUINT64 ? 0 : value);
    }
    return key;
}

static gboolean has_ended(const Entry *entry)
{
    return entry->n_steps[entry->family->end] == entry->n_created;
}

static gboolean is_stale(gpointer key, gpointer value, gpointer now)
{
    const Entry *entry = key;
    return entry->time + (has_ended(entry) ? ENDED_LIFE_NS : OPEN_LIFE_NS) < *(guint64 *)now;
}

void tl_owners_note_creation(TlOwners *owners, const TlKernelEvent *event, TlCursor data, const TlPerfOrigin *origin)
{
    if (g_hash_table_size(owners->entries) >= owners->sweep_at) {
        g_hash_table_foreach_remove(owners->entries, is_stale, (gpointer)&origin->time);
        owners->sweep_at = MAX(2 * g_hash_table_size(owners->entries), MIN_ENTRIES_TO_SWEEP);
    }
    guint64 key = read_key(event, data);
    Entry *entry = g_hash_table_lookup(owners->entries, &key);
    if (entry == NULL || has_ended(entry)) {
        entry = g_new(Entry, 1);
        *entry = (Entry){.key = key, .family = &families[event->family]};
        g_hash_table_add(owners->entries, entry);
    }
    entry->time = origin->time;
    entry->pid = origin->pid;
    entry->tid = origin->tid;
    entry->n_created++;
}

gboolean tl_owners_find(TlOwners *owners, const TlKernelEvent *event, TlCursor data, TlPerfOrigin *origin)
{
    Entry *entry = g_hash_table_lookup(owners->entries, &(guint64){read_key(event, data)});
    if (entry == NULL || entry->n_steps[event->step] == entry->n_created ||
        (has_ended(entry) && origin->time > entry->time + ENDED_LIFE_NS))
        return FALSE;
    /* An earlier step that was skipped will not come any more. */
    guint count = ++entry->n_steps[event->step];
    for (guint step = 0; step < event->step; step++)
        entry->n_steps[step] = MAX(entry->n_steps[step], count);
    entry->time = origin->time;
    origin->pid = entry->pid;
    origin->tid = entry->tid;
    return TRUE;
}
