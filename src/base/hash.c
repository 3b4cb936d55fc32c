#include "base/hash.h"

static gsize find_slot(const TlIdMap *map, guint64 key)
{
    gsize at = tl_hash_mix(0, key) & map->mask;
    while (map->slots[at].value != 0 && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return at;
}

static void grow(TlIdMap *map)
{
    TlIdMap old = *map;
    map->mask = old.slots != NULL ? old.mask * 2 + 1 : 15;
    map->slots = g_new0(struct TlIdSlot, map->mask + 1);
    for (gsize i = 0; old.slots != NULL && i <= old.mask; i++)
        if (old.slots[i].value != 0)
            map->slots[find_slot(map, old.slots[i].key)] = old.slots[i];
    g_free(old.slots);
}

/* Closes the gap by moving up the entries that had probed past it. */
static void remove_slot(TlIdMap *map, gsize gap)
{
    for (gsize at = (gap + 1) & map->mask; map->slots[at].value != 0; at = (at + 1) & map->mask) {
        gsize home = tl_hash_mix(0, map->slots[at].key) & map->mask;
        if (((at - home) & map->mask) >= ((at - gap) & map->mask)) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap].value = 0;
    map->count--;
}

void tl_id_map_set(TlIdMap *map, guint64 key, guint32 value)
{
    if (map->slots == NULL || map->count * 3 > map->mask * 2)
        grow(map);
    gsize at = find_slot(map, key);
    if (value != 0) {
        map->count += map->slots[at].value == 0;
        map->slots[at] = (struct TlIdSlot){key, value};
    } else if (map->slots[at].value != 0) {
        remove_slot(map, at);
    }
}

void tl_id_map_clear(TlIdMap *map)
{
    g_free(map->slots);
    *map = (TlIdMap){0};
}

void tl_id_map_empty(TlIdMap *map)
{
    if (map->mask >= 64)
        tl_id_map_clear(map);
    else if (map->count > 0)
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = 0;
}
