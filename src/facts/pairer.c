#include "facts/pairer.h"

#define MISSING_EVENT ((TlPairEvent){.time = TL_NO_TIME, .position = TL_NO_EVENT})

/* Unlike tl_pairer_get(), it gives entry 0 too. */
static TlPair *get_entry(const TlPairer *pairer, guint32 number)
{
    return (TlPair *)(void *)(pairer->pairs.data + number * pairer->pairs.item_size);
}

static guint32 append_entry(TlPairer *pairer)
{
    return (guint32)tl_long_array_append(&pairer->pairs, g_alloca0(pairer->pairs.item_size));
}

TlPairer *tl_pairer_new(const TlPairerOptions *options)
{
    TlPairer *pairer = g_new0(TlPairer, 1);
    pairer->options = *options;
    pairer->pairs.item_size = sizeof(TlPair) + (options->data_size + 7) / 8 * 8;
    append_entry(pairer);
    return pairer;
}

void tl_pairer_free(TlPairer *pairer)
{
    tl_long_array_clear(&pairer->pairs);
    for (TlPairList list = 0; list < TL_N_PAIR_LISTS; list++)
        tl_id_map_clear(&pairer->youngest[list]);
    g_free(pairer);
}

static TlPair *get_youngest(const TlPairer *pairer, TlPairList list, guint64 key)
{
    return tl_pairer_get(pairer, key != 0 ? tl_id_map_get(&pairer->youngest[list], key) : 0);
}

static void add_to_list(TlPairer *pairer, TlPair *pair, TlPairList list, guint64 key)
{
    if (key == 0)
        return;
    guint32 older = tl_id_map_get(&pairer->youngest[list], key);
    pair->links[list] = (struct TlPairLink){.key = key, .older = older};
    if (older != 0)
        get_entry(pairer, older)->links[list].younger = pair->number;
    tl_id_map_set(&pairer->youngest[list], key, pair->number);
}

static void remove_from_list(TlPairer *pairer, const TlPair *pair, TlPairList list)
{
    const struct TlPairLink *link = &pair->links[list];
    if (link->older != 0)
        get_entry(pairer, link->older)->links[list].younger = link->younger;
    if (link->younger != 0)
        get_entry(pairer, link->younger)->links[list].older = link->older;
    else if (link->key != 0)
        tl_id_map_set(&pairer->youngest[list], link->key, link->older);
}

static void add_child(TlPairer *pairer, guint32 parent, TlPair *child)
{
    guint32 *youngest = &get_entry(pairer, parent)->youngest_child;
    child->parent = parent;
    child->younger_sibling = 0;
    child->older_sibling = *youngest;
    if (*youngest != 0)
        get_entry(pairer, *youngest)->younger_sibling = child->number;
    *youngest = child->number;
}

static void remove_child(TlPairer *pairer, const TlPair *child)
{
    if (child->older_sibling != 0)
        get_entry(pairer, child->older_sibling)->younger_sibling = child->younger_sibling;
    if (child->younger_sibling != 0)
        get_entry(pairer, child->younger_sibling)->older_sibling = child->older_sibling;
    else
        get_entry(pairer, child->parent)->youngest_child = child->older_sibling;
}

/* Prepares the first unused entry, and leaves it in the list of unused ones. */
static TlPair *clear_unused_entry(TlPairer *pairer)
{
    if (pairer->first_unused == 0)
        pairer->first_unused = append_entry(pairer);
    TlPair *pair = get_entry(pairer, pairer->first_unused);
    *pair = (TlPair){.start = MISSING_EVENT, .stop = MISSING_EVENT, .older_sibling = pair->older_sibling};
    memset(pair->data, 0, pairer->options.data_size);
    return pair;
}

TlPair *tl_pairer_start(TlPairer *pairer, const TlPairKey *key, TlPairEvent start, guint32 parent)
{
    TlPair *replaced = key->is_exclusive ? tl_pairer_get_youngest(pairer, key->key) : NULL;
    if (replaced != NULL) {
        parent = parent == replaced->number ? replaced->parent : parent;
        tl_pairer_abandon(pairer, replaced);
    }
    if (pairer->options.max_open != 0 && pairer->n_open >= pairer->options.max_open)
        return NULL;
    TlPair *pair = clear_unused_entry(pairer);
    pair->number = pairer->first_unused;
    pairer->first_unused = pair->older_sibling;
    pairer->n_open++;
    pair->start = start;
    pair->tag = key->tag;
    pair->last_seen = start.position;
    add_to_list(pairer, pair, TL_PAIRS_BY_KEY, key->key);
    add_to_list(pairer, pair, TL_PAIRS_BY_ID, key->id);
    add_to_list(pairer, pair, TL_PAIRS_BY_FALLBACK, key->fallback);
    add_child(pairer, parent, pair);
    return pair;
}

void tl_pairer_end(TlPairer *pairer, TlPair *pair, TlPairEvent stop)
{
    pair->stop = stop;
    if (pairer->options.on_end != NULL)
        pairer->options.on_end(pair, pairer->options.user_data);
    for (TlPairList list = 0; list < TL_N_PAIR_LISTS; list++)
        remove_from_list(pairer, pair, list);
    remove_child(pairer, pair);
    for (TlPair *child; (child = tl_pairer_get(pairer, pair->youngest_child)) != NULL;) {
        pair->youngest_child = child->older_sibling;
        add_child(pairer, pair->parent, child);
    }
    pair->older_sibling = pairer->first_unused;
    pairer->first_unused = pair->number;
    pair->number = 0;
    pairer->n_open--;
}

void tl_pairer_abandon(TlPairer *pairer, TlPair *pair)
{
    tl_pairer_end(pairer, pair, MISSING_EVENT);
}

void tl_pairer_finish(TlPairer *pairer)
{
    for (TlPair *pair = NULL; (pair = tl_pairer_get_next(pairer, pair)) != NULL;)
        tl_pairer_abandon(pairer, pair);
}

static TlPair *choose_likeliest(const TlPairer *pairer, TlPair *pair, TlPairList list, guint64 tag)
{
    TlPair *best = pair;
    guint64 best_score = 0;
    for (guint i = 0; pair != NULL && i < TL_PAIR_MAX_CANDIDATES; i++) {
        guint64 score = pair->last_seen;
        if (list != TL_PAIRS_BY_ID)
            score |= (guint64)(pair->tag == tag) << 63 | (guint64)(pair->youngest_child == 0) << 62;
        if (score > best_score) {
            best = pair;
            best_score = score;
        }
        pair = tl_pairer_get(pairer, pair->links[list].older);
    }
    return best;
}

static TlPair *choose_tagged_or_oldest(const TlPairer *pairer, TlPair *pair, TlPairList list, guint64 tag)
{
    while (pair != NULL && pair->links[list].older != 0 && (list != TL_PAIRS_BY_KEY || pair->tag != tag))
        pair = get_entry(pairer, pair->links[list].older);
    return pair;
}

TlPair *tl_pairer_match(const TlPairer *pairer, const TlPairKey *key)
{
    TlPair *youngest = get_youngest(pairer, TL_PAIRS_BY_KEY, key->key);
    TlPairList list = youngest != NULL ? TL_PAIRS_BY_KEY : TL_PAIRS_BY_FALLBACK;
    if (youngest == NULL)
        youngest = get_youngest(pairer, list, key->fallback);
    return pairer->options.prefer_oldest ? choose_tagged_or_oldest(pairer, youngest, list, key->tag)
                                         : choose_likeliest(pairer, youngest, list, key->tag);
}

TlPair *tl_pairer_stop(TlPairer *pairer, const TlPairKey *key, TlPairEvent stop)
{
    TlPair *pair = tl_pairer_match(pairer, key);
    if (pair != NULL) {
        tl_pairer_end(pairer, pair, stop);
        return pair;
    }
    pair = clear_unused_entry(pairer);
    pair->stop = stop;
    if (pairer->options.on_end != NULL)
        pairer->options.on_end(pair, pairer->options.user_data);
    return pair;
}

TlPair *tl_pairer_find_by_id(const TlPairer *pairer, guint64 id)
{
    return choose_likeliest(pairer, get_youngest(pairer, TL_PAIRS_BY_ID, id), TL_PAIRS_BY_ID, 0);
}

void tl_pairer_note_event(TlPairer *pairer, guint32 number, guint64 position)
{
    for (TlPair *pair; (pair = tl_pairer_get(pairer, number)) != NULL; number = pair->parent)
        pair->last_seen = position;
}

TlPair *tl_pairer_get_next(const TlPairer *pairer, const TlPair *pair)
{
    gsize number = pair != NULL ? (gsize)((const guint8 *)pair - pairer->pairs.data) / pairer->pairs.item_size : 0;
    while (++number < pairer->pairs.len)
        if (get_entry(pairer, (guint32)number)->number != 0)
            return get_entry(pairer, (guint32)number);
    return NULL;
}
