/* A file that holds one request, as those of Failed Request Tracing do, may repeat the events of another file with
 * coarser times. So its request is built apart from all others, and the better of two with one id is kept. */
#include "analysis/requests/builder/builder.h"

#define CLOCK_DIFFERENCE TL_NS_PER_SECOND

typedef struct {
    guint64 id;
    gint64 start;
    guint32 index;   /* in the list of requests */
    guint32 quality; /* the higher is kept */
} Copy;

gboolean tl_builder_is_of_one_request(const TlBuilder *builder, guint32 source)
{
    return (tl_catalog_get_source(builder->catalog, source)->flags & TL_SOURCE_ONE_REQUEST) != 0;
}

GArray *tl_builder_new_copies(const TlBuilder *builder)
{
    for (guint32 source = 0; source < builder->catalog->sources->len; source++)
        if (tl_builder_is_of_one_request(builder, source))
            return g_array_new(FALSE, FALSE, sizeof(Copy));
    return NULL;
}

void tl_builder_note_copy(TlBuilder *builder, const TlPendingRequest *open)
{
    if (builder->copies == NULL || open->native_id == 0)
        return;
    gboolean has_modules = FALSE;
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++)
        has_modules |= tl_open_request_get_step(open, number)->step.kind == TL_STEP_MODULE;
    guint32 quality = (tl_request_get_duration(&open->request) != TL_NO_TIME ? 4 : 0) + (has_modules ? 2 : 0) +
                      (tl_builder_is_of_one_request(builder, open->source) ? 0 : 1);
    Copy copy = {open->unscoped_id, open->request.start, builder->requests->list->len - 1, quality};
    g_array_append_val(builder->copies, copy);
}

static int compare_copies(gconstpointer first, gconstpointer second)
{
    const Copy *a = first, *b = second;
    return a->id != b->id ? (a->id > b->id ? 1 : -1) : tl_compare_times(&a->start, &b->start);
}

static gboolean is_same_request(const TlBuilder *builder, const TlRequest *a, const TlRequest *b)
{
    return a->source != b->source &&
           (tl_builder_is_of_one_request(builder, a->source) || tl_builder_is_of_one_request(builder, b->source)) &&
           MAX(a->start, b->start) <= MIN(a->end, b->end) + CLOCK_DIFFERENCE &&
           tl_requests_may_share_machine(builder->requests, a, b);
}

void tl_builder_drop_copies(TlBuilder *builder)
{
    if (builder->copies == NULL || !tl_sort_array(builder->copies, compare_copies, builder->task, &builder->error))
        return;
    GArray *list = builder->requests->list;
    const Copy *copies = (const Copy *)builder->copies->data;
    g_autofree guint8 *is_dropped = g_new0(guint8, list->len + 1);
    for (guint i = 1; i < builder->copies->len; i++) {
        for (guint k = i; k-- > 0 && copies[k].id == copies[i].id && i - k <= TL_PAIR_MAX_CANDIDATES;) {
            const Copy *better = &copies[copies[i].quality > copies[k].quality ? i : k];
            const Copy *worse = &copies[copies[i].quality > copies[k].quality ? k : i];
            TlRequest *kept = &g_array_index(list, TlRequest, better->index);
            const TlRequest *other = &g_array_index(list, TlRequest, worse->index);
            if (!is_dropped[better->index] && !is_dropped[worse->index] && is_same_request(builder, kept, other)) {
                tl_requests_add_details(builder->requests, kept, other);
                is_dropped[worse->index] = TRUE;
            }
        }
    }
    guint n_kept = 0;
    for (guint i = 0; i < list->len; i++)
        if (!is_dropped[i])
            g_array_index(list, TlRequest, n_kept++) = g_array_index(list, TlRequest, i);
    g_array_set_size(list, n_kept);
}
