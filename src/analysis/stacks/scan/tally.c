#include "analysis/stacks/scan/tally.h"

#include "analysis/sort.h"

/* Not memcmp(), whose wide loads stall on a key that was just written member by member. */
static inline gboolean is_same(const TlTallyKey *a, const TlTallyKey *b)
{
    return ((a->stack ^ b->stack) | (a->thread ^ b->thread) | (a->context ^ b->context) | (a->chain ^ b->chain) |
            (guint32)(a->leaf ^ b->leaf) | (guint32)(a->bucket ^ b->bucket)) == 0;
}

static inline gsize find_slot(const TlTally *tally, const TlTallyKey *key)
{
    guint64 hash = tl_hash_mix((guint64)key->stack << 32 | key->thread, 0);
    hash = tl_hash_mix(hash, ((guint64)key->leaf << 37 | (guint64)key->bucket << 32 | key->context) +
                                 ((guint64)key->chain << 16));
    gsize at = hash & tally->mask;
    while (tally->slots[at] != 0 && !is_same(&tally->sums[tally->slots[at] - 1].key, key))
        at = (at + 1) & tally->mask;
    return at;
}

static void grow(TlTally *tally)
{
    gsize n_slots = tally->slots != NULL ? (tally->mask + 1) * 2 : 1024;
    g_free(tally->slots);
    tally->slots = g_new0(guint32, n_slots);
    tally->mask = n_slots - 1;
    tally->sums = g_renew(TlTallySum, tally->sums, n_slots / 2);
    for (guint32 i = 0; i < tally->count; i++)
        tally->slots[find_slot(tally, &tally->sums[i].key)] = i + 1;
}

guint32 tl_tally_add(TlTally *tally, const TlTallyKey *key, guint32 count, double metric, gint64 first, gint64 last)
{
    if (G_UNLIKELY(tally->count >= tally->mask / 2))
        grow(tally);
    gsize at = find_slot(tally, key);
    if (tally->slots[at] == 0) {
        tally->sums[tally->count] = (TlTallySum){*key, count, metric, first, last};
        tally->slots[at] = ++tally->count;
    } else {
        tl_tally_sum_add(&tally->sums[tally->slots[at] - 1], count, metric, first, last);
    }
    return tally->slots[at] - 1;
}

guint32 tl_tally_add_address(TlTally *tally, guint64 address)
{
    if (tally->addresses == NULL)
        tally->addresses = g_array_new(FALSE, FALSE, sizeof address);
    guint32 id = tl_id_map_get(&tally->address_ids, address);
    if (id == 0) {
        id = TL_TALLY_ADDRESS | tally->addresses->len;
        g_array_append_val(tally->addresses, address);
        tl_id_map_set(&tally->address_ids, address, id);
    }
    return id;
}

static int compare_sums(const void *one, const void *other)
{
    const TlTallyKey *a = one, *b = other;
    if (a->stack != b->stack)
        return a->stack < b->stack ? -1 : 1;
    if (a->context != b->context)
        return a->context < b->context ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

gboolean tl_tally_sort(TlTally *tally, const TlTask *task, GError **error)
{
    g_clear_pointer(&tally->slots, g_free);
    return tl_sort_plain(tally->sums, tally->count, sizeof *tally->sums, compare_sums, task, error);
}

void tl_tally_transfer(TlTally *tally, TlMemoFile *file)
{
    tl_memo_file_value(file, tally->count);
    if (tl_memo_file_is_reading(file))
        tally->sums = g_new(TlTallySum, tally->count);
    if (tally->count > 0)
        tl_memo_file_bytes(file, tally->sums, tally->count * sizeof *tally->sums);
    tl_memo_file_optional_array(file, &tally->addresses, sizeof(guint64), NULL);
}

void tl_tally_clear(TlTally *tally)
{
    g_free(tally->sums);
    g_free(tally->slots);
    g_clear_pointer(&tally->addresses, g_array_unref);
    tl_id_map_clear(&tally->address_ids);
    *tally = (TlTally){0};
}
