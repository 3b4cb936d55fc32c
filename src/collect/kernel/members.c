#include "collect/kernel/members.h"

#include "collect/kernel/owners.h"
#include "collect/proc/procfs.h"

#include <sys/stat.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE 0xEFFFFFFC /* its inode, which is the same everywhere */

/* Offsets in a record's body, as tl_helper_describe_event() has the kernel write it, and in a tracepoint's data. */
#define SAMPLE_IDS 8 /* in that of a tracepoint */
#define TRAILER_SIZE 32
#define COMMON_FLAGS 2
#define COMMON_PID 4

typedef struct {
    pid_t pid;
    pid_t root;      /* the thread through whose events it is heard, or 0 until that is known */
    pid_t kernel_id; /* or 0 */
} Member;

struct TlMembers {
    const TlKernelEvents *events;
    gboolean is_everyone;
    GHashTable *threads; /* tid -> Member */
    TlOwners *owners;

    /* In a container, tracepoints name threads by other ids than records do. Each that a member fires tells its pair.
     */
    gboolean has_own_ids;
    TlIdMap by_kernel_id;

    guint8 copy[TL_PERF_MAX_RECORD];
};

TlMembers *tl_members_new(const TlKernelEvents *events, gboolean is_machine)
{
    struct stat info;
    TlMembers *members = g_new0(TlMembers, 1);
    members->events = events;
    members->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    members->owners = tl_owners_new();
    members->has_own_ids = stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != FIRST_PID_NAMESPACE;
    members->is_everyone = is_machine && !members->has_own_ids;
    return members;
}

void tl_members_free(TlMembers *members)
{
    g_hash_table_unref(members->threads);
    tl_id_map_clear(&members->by_kernel_id);
    tl_owners_free(members->owners);
    g_free(members);
}

static Member *find(const TlMembers *members, pid_t tid)
{
    return g_hash_table_lookup(members->threads, GINT_TO_POINTER(tid));
}

static Member *add(TlMembers *members, pid_t pid, pid_t tid, pid_t root)
{
    Member *member = find(members, tid);
    if (member == NULL) {
        member = g_new0(Member, 1);
        g_hash_table_insert(members->threads, GINT_TO_POINTER(tid), member);
    }
    member->pid = pid;
    member->root = root;
    return member;
}

static void forget_kernel_id(TlMembers *members, const Member *member)
{
    if (member->kernel_id != 0)
        tl_id_map_set(&members->by_kernel_id, (guint32)member->kernel_id, 0);
}

void tl_members_add(TlMembers *members, pid_t pid, pid_t tid, gboolean is_root)
{
    if (!members->is_everyone)
        add(members, pid, tid, is_root ? tid : 0);
}

gboolean tl_members_has(const TlMembers *members, pid_t tid)
{
    return find(members, tid) != NULL;
}

void tl_members_remove_process(TlMembers *members, pid_t pid)
{
    GHashTableIter iter;
    gpointer member;
    g_hash_table_iter_init(&iter, members->threads);
    while (g_hash_table_iter_next(&iter, NULL, &member)) {
        if (((Member *)member)->pid == pid) {
            forget_kernel_id(members, member);
            g_hash_table_iter_remove(&iter);
        }
    }
}

void tl_members_prune(TlMembers *members, GArray *pids)
{
    GHashTableIter iter;
    gpointer tid, value;
    g_hash_table_iter_init(&iter, members->threads);
    while (g_hash_table_iter_next(&iter, &tid, &value)) {
        Member *member = value;
        char path[64];
        g_snprintf(path, sizeof path, "/proc/%d/task/%d", member->pid, GPOINTER_TO_INT(tid));
        if (access(path, F_OK) == 0 &&
            (pids == NULL || g_array_binary_search(pids, &member->pid, tl_pid_compare, NULL)))
            continue;
        forget_kernel_id(members, member);
        g_hash_table_iter_remove(&iter);
    }
}

static guint32 read_u32(TlCursor bytes, gsize offset)
{
    tl_cursor_take(&bytes, offset);
    return tl_cursor_u32(&bytes);
}

/* Whether a field of a tracepoint's data names a member. */
static gboolean names_member(const TlMembers *members, const TlKernelEvent *event, TlCursor data, const char *field)
{
    guint32 id = read_u32(tl_perf_tracepoint_find_field(event->tracepoint, field, data), 0);
    return members->has_own_ids ? tl_id_map_get(&members->by_kernel_id, id) != 0 : tl_members_has(members, (pid_t)id);
}

static void make_copy(TlMembers *members, TlPerfRecord *record)
{
    gsize size = tl_cursor_left(&record->body);
    memmove(members->copy, record->body.at, size);
    record->body = tl_cursor(members->copy, size);
}

/* `part` points into the copy of the record. */
static void fill(TlMembers *members, TlCursor part, int byte)
{
    if (!part.failed)
        memset(members->copy + (part.at - members->copy), byte, tl_cursor_left(&part));
}

/* Makes the pid and tid at `offset` of the copy -1. */
static void blank_ids(TlMembers *members, const TlPerfRecord *record, gsize offset)
{
    TlCursor body = record->body;
    tl_cursor_take(&body, offset);
    fill(members, tl_cursor_sub(&body, 8), 0xff);
}

static void drop_stack(TlMembers *members, const TlKernelEvent *event, TlPerfRecord *record)
{
    TlCursor rest = record->body;
    TlCursor stack = tl_kernel_event_take_stack(event, &rest);
    if (!(event->spec.flags & TL_PERF_EVENT_STACKS) || stack.failed)
        return;
    gsize start = (gsize)(stack.at - members->copy), size = tl_cursor_left(&stack);
    gsize left = tl_cursor_left(&record->body) - size;
    memset(members->copy + start - 8, 0, 8);
    memmove(members->copy + start, members->copy + start + size, left - start);
    record->body = tl_cursor(members->copy, left);
}

static TlMembership classify_wakeup(TlMembers *members, const TlKernelEvent *event, const TlPerfOrigin *origin,
                                    TlPerfRecord *record)
{
    TlCursor data = tl_kernel_event_get_data(event, record);
    if (!names_member(members, event, data, "pid"))
        return TL_VERDICT_DROP;
    if (tl_members_has(members, origin->tid))
        return TL_VERDICT_KEEP;
    gboolean is_unrelated_thread = tl_perf_tracepoint_is_in_interrupt(data) || origin->tid <= 0;
    make_copy(members, record);
    drop_stack(members, event, record);
    if (is_unrelated_thread)
        blank_ids(members, record, SAMPLE_IDS);
    return is_unrelated_thread ? TL_VERDICT_KEEP : TL_VERDICT_KEEP_NON_MEMBER;
}

static void follow_tracepoint(TlMembers *members, const TlKernelEvent *event, pid_t tid, Member *member,
                              TlPerfRecord *record)
{
    TlCursor data = tl_kernel_event_get_data(event, record);
    if (members->has_own_ids && member != NULL) {
        member->kernel_id = (pid_t)read_u32(data, COMMON_PID);
        tl_id_map_set(&members->by_kernel_id, (guint32)member->kernel_id, (guint32)tid);
    }
    if (event->role != TL_ROLE_SWITCH || names_member(members, event, data, "next_pid") ||
        read_u32(tl_perf_tracepoint_find_field(event->tracepoint, "next_pid", data), 0) == 0)
        return;
    make_copy(members, record);
    data = tl_kernel_event_get_data(event, record);
    fill(members, tl_perf_tracepoint_find_field(event->tracepoint, "next_comm", data), 0);
    fill(members, tl_perf_tracepoint_find_field(event->tracepoint, "next_prio", data), 0);
    fill(members, tl_perf_tracepoint_find_field(event->tracepoint, "next_pid", data), 0xff);
}

static pid_t get_root(const TlMembers *members, const TlPerfRecord *record)
{
    TlCursor body = record->body;
    if (record->type != PERF_RECORD_SAMPLE)
        tl_cursor_take(&body, tl_cursor_left(&body) - 8);
    return (pid_t)tl_id_map_get(&members->events->roots, tl_cursor_u64(&body));
}

static void follow_side_band(TlMembers *members, const Member *member, pid_t tid, TlPerfRecord *record)
{
    if (record->type == PERF_RECORD_FORK) {
        /* A thread with events of its own ignores the inherited ones. */
        pid_t child = (pid_t)read_u32(record->body, 8);
        if (child > 0 && (!tl_members_has(members, child) || find(members, child)->root != child))
            add(members, (pid_t)read_u32(record->body, 0), child, member != NULL ? member->root : 0);
    } else if (record->type == PERF_RECORD_EXIT && member != NULL) {
        forget_kernel_id(members, member);
        g_hash_table_remove(members->threads, GINT_TO_POINTER(tid));
    } else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        pid_t other = (pid_t)read_u32(record->body, 4);
        if (other != 0 && !tl_members_has(members, other)) {
            make_copy(members, record);
            blank_ids(members, record, 0);
        }
    }
}

/* When a thread other than the first calls exec, it takes over the id of the first, which has just ended. */
static Member *follow_takeover(TlMembers *members, const TlPerfOrigin *origin)
{
    GHashTableIter iter;
    gpointer member;
    g_hash_table_iter_init(&iter, members->threads);
    while (g_hash_table_iter_next(&iter, NULL, &member)) {
        if (((Member *)member)->pid == origin->pid) {
            g_hash_table_iter_steal(&iter);
            g_hash_table_insert(members->threads, GINT_TO_POINTER(origin->tid), member);
            return member;
        }
    }
    return NULL;
}

static TlMembership classify_by_running_thread(TlMembers *members, const TlKernelEvent *event,
                                               const TlPerfOrigin *origin, TlPerfRecord *record)
{
    if (members->is_everyone)
        return TL_VERDICT_KEEP;
    if (record->type == PERF_RECORD_LOST) {
        make_copy(members, record);
        blank_ids(members, record, tl_cursor_left(&record->body) - TRAILER_SIZE);
        return TL_VERDICT_KEEP;
    }
    if (event->role == TL_ROLE_WAKEUP)
        return record->type == PERF_RECORD_SAMPLE ? classify_wakeup(members, event, origin, record) : TL_VERDICT_DROP;

    Member *member = find(members, origin->tid);
    if (member == NULL && record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        member = follow_takeover(members, origin);
    /* A thread outside our pid namespace has the id 0, and any thread -1 at its very end. */
    if (member == NULL && (event->sees_other_threads || origin->tid == 0 || (origin->tid < 0 && members->has_own_ids)))
        return TL_VERDICT_DROP;

    /* A thread's last switch comes after its exit, so leaving a processor does not make one a member. */
    gboolean is_leaving = event->role == TL_ROLE_SWITCH || event->spec.kind == TL_PERF_EVENT_BLOCKING ||
                          ((record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
                           record->misc & PERF_RECORD_MISC_SWITCH_OUT);
    if (member == NULL && origin->tid > 0 && !is_leaving)
        member = add(members, origin->pid, origin->tid, 0);
    pid_t root = get_root(members, record);
    if (member != NULL && root != 0 && !event->is_late) {
        if (member->root == 0)
            member->root = root;
        if (member->root != root)
            return TL_VERDICT_DROP;
    }

    if (record->type != PERF_RECORD_SAMPLE)
        follow_side_band(members, member, origin->tid, record);
    else if (event->tracepoint != NULL)
        follow_tracepoint(members, event, origin->tid, member, record);
    return TL_VERDICT_KEEP;
}

static TlMembership classify_step(TlMembers *members, const TlKernelEvent *event, TlPerfOrigin *origin,
                                  TlPerfRecord *record)
{
    pid_t running = origin->tid;
    gboolean has_owner = tl_owners_find(members->owners, event, tl_kernel_event_get_data(event, record), origin);
    if (!event->is_provider || (!has_owner && !members->is_everyone))
        return TL_VERDICT_DROP;
    if (!has_owner)
        return TL_VERDICT_KEEP;

    /* Without the flags of an interrupt, the decoder trusts the ids. */
    make_copy(members, record);
    tl_perf_put(tl_perf_put(members->copy + SAMPLE_IDS, (guint32)origin->pid, 4), (guint32)origin->tid, 4);
    TlCursor data = tl_kernel_event_get_data(event, record);
    tl_cursor_take(&data, COMMON_FLAGS);
    fill(members, tl_cursor_sub(&data, 1), 0);
    if (running != origin->tid) {
        /* The stack and the name are those of the thread that was running. */
        drop_stack(members, event, record);
        if (!members->is_everyone)
            fill(members,
                 tl_perf_tracepoint_find_field(event->tracepoint, "comm", tl_kernel_event_get_data(event, record)), 0);
    }
    return TL_VERDICT_KEEP;
}

TlMembership tl_members_classify(TlMembers *members, TlKernelEvent *event, TlPerfOrigin *origin, TlPerfRecord *record)
{
    gboolean is_sample = record->type == PERF_RECORD_SAMPLE;
    if (is_sample && event->role == TL_ROLE_STEP)
        return classify_step(members, event, origin, record);
    TlMembership verdict = classify_by_running_thread(members, event, origin, record);
    if (verdict == TL_VERDICT_DROP || !is_sample || event->tracepoint == NULL || event->role == TL_ROLE_WAKEUP ||
        event->role == TL_ROLE_SWITCH)
        return verdict;

    TlCursor data = tl_kernel_event_get_data(event, record);
    gboolean is_in_interrupt = tl_perf_tracepoint_is_in_interrupt(data);
    if (event->role == TL_ROLE_CREATION && !is_in_interrupt)
        tl_owners_note_creation(members->owners, event, data, origin);
    if (!event->is_provider)
        return TL_VERDICT_KEEP_INTERNAL;
    if (is_in_interrupt && !members->is_everyone) {
        event->n_in_interrupts++;
        return TL_VERDICT_DROP;
    }
    return verdict;
}
