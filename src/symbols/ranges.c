/* The sorted array is an interval tree: the middle of each span is its root, and `reach` the highest end in it. */
#include "symbols/ranges.h"

void tl_ranges_add(TlRanges *ranges, guint64 address, guint64 size, gint64 start, guint32 item, guint64 bias)
{
    if (size == 0)
        return;
    if (ranges->all == NULL)
        ranges->all = g_array_new(FALSE, FALSE, sizeof(TlRange));
    TlRange range = {address, address + MIN(size, G_MAXUINT64 - address), start, bias, item, ranges->all->len};
    g_array_append_val(ranges->all, range);
    ranges->sorted = FALSE;
}

void tl_ranges_clear(TlRanges *ranges)
{
    g_clear_pointer(&ranges->all, g_array_unref);
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    const TlRange *first = a, *second = b;
    return (first->address > second->address) - (first->address < second->address);
}

static gboolean mean_the_same(const TlRange *a, const TlRange *b)
{
    return a->item == b->item && a->bias == b->bias;
}

static guint64 set_reach(TlRange *all, guint low, guint high)
{
    if (low == high)
        return 0;
    guint middle = low + (high - low) / 2;
    guint64 left = set_reach(all, low, middle), right = set_reach(all, middle + 1, high);
    return all[middle].reach = MAX(all[middle].end, MAX(left, right));
}

/* Goes through the clusters of ranges that overlap one another. */
static void list_changes(const TlRange *all, guint count, GArray *changes)
{
    for (guint first = 0, next; first < count; first = next) {
        guint64 end = all[first].end;
        gint64 earliest = all[first].start;
        gboolean mixed = FALSE;
        for (next = first + 1; next < count && all[next].address < end; next++) {
            end = MAX(end, all[next].end);
            earliest = MIN(earliest, all[next].start);
            mixed |= !mean_the_same(&all[first], &all[next]);
        }
        for (guint i = first; mixed && i < next; i++)
            if (all[i].start != earliest)
                g_array_append_val(changes, all[i].start);
    }
}

void tl_ranges_sort(TlRanges *ranges, GArray *changes)
{
    if (ranges->all == NULL || ranges->sorted)
        return;
    g_array_sort(ranges->all, compare_addresses);
    TlRange *all = &g_array_index(ranges->all, TlRange, 0);
    set_reach(all, 0, ranges->all->len);
    ranges->sorted = TRUE;
    if (changes != NULL)
        list_changes(all, ranges->all->len, changes);
}

typedef struct {
    const TlRange *all;
    guint64 address;
    gint64 time;
    const TlRange *best;
    gboolean timed;
} Search;

static gboolean is_better(const TlRange *range, const TlRange *best, gint64 time)
{
    if (range->start == best->start)
        return range->order > best->order;
    if (range->start <= time && best->start <= time)
        return range->start > best->start;
    return range->start < best->start;
}

static void search_span(Search *search, guint low, guint high)
{
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const TlRange *range = &search->all[middle];
        if (range->reach <= search->address)
            return;
        if (range->address > search->address) {
            high = middle;
            continue;
        }
        search_span(search, low, middle);
        if (search->address < range->end) {
            search->timed |= search->best != NULL && !mean_the_same(range, search->best);
            if (search->best == NULL || is_better(range, search->best, search->time))
                search->best = range;
        }
        low = middle + 1;
    }
}

const TlRange *tl_ranges_find(const TlRanges *ranges, guint64 address, gint64 time, gboolean *timed)
{
    if (ranges->all == NULL)
        return NULL;
    Search search = {&g_array_index(ranges->all, TlRange, 0), address, time};
    search_span(&search, 0, ranges->all->len);
    if (timed != NULL)
        *timed |= search.timed;
    return search.best;
}
