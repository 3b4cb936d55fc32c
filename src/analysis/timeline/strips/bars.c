/* The strip of a track of bars or marks.
 *
 * A bar that is narrower than a column still takes a whole one. A few such bars are drawn at full height, so that they
 * are easy to find. Many, or several side by side, would look like one long bar. Then a column is only as
 * high as the share of its time that they take. Marks take no time: where they are many, the height shows their number.
 */
#include "analysis/timeline/timeline-data.h"

#define MOST_NARROW_BARS 32  /* that a lane shows at full height */
#define MOST_TOUCHING_BARS 4 /* the same if they leave no gap */
#define MOST_MARKS 100       /* that a lane shows one by one */
#define HEIGHT_STEPS 32      /* so that columns of nearly the same height become one piece */

typedef struct {
    TlPiece piece;
    float amount; /* in its first column: the share of the time in bars, or the number of marks */
} Candidate;

/* A piece for each bar or, where several share a column, for the first of them. Each step covers a column or more. */
static void list_candidates(GArray *candidates, const TlColumns *columns, const TlBarSet *set, guint lane)
{
    const TlLanes *lanes = &set->lanes;
    guint drawn = G_MAXUINT;
    for (int x = 0; x < columns->count;) {
        guint first = tl_lanes_seek(lanes, lane, tl_columns_get_time(columns, x));
        /* What is left of a bar that has been drawn must not hide the next. */
        guint index = first + (first == drawn);
        const TlBar *bar = tl_lanes_get(lanes, lane, index);
        if (bar == NULL || bar->start >= columns->end)
            break;
        TlPiece piece = {MAX(x, tl_columns_find(columns, bar->start)), .top = 1, .ink = TL_INK_HUE, .lane = lane};
        piece.right = (int)CLAMP(tl_columns_place(columns, bar->end), piece.left + 1, columns->count);
        piece.is_whole = piece.right - piece.left > 1 || bar->count > 1;
        if (bar->count > 1) {
            piece.hue = TL_OTHER_HUE;
            piece.label = _("Several");
        } else {
            set->kind->style(set->source, bar->id, &piece);
        }

        gint64 start = tl_columns_get_time(columns, piece.left), end = tl_columns_get_time(columns, piece.left + 1);
        guint next = tl_lanes_seek(lanes, lane, end);
        guint64 taken = tl_lanes_get_time_before(lanes, lane, next, end) -
                        tl_lanes_get_time_before(lanes, lane, piece.left == x ? first : index, start);
        Candidate candidate = {piece, piece.ink == TL_INK_MARK ? (float)(MAX(next, index + 1) - index)
                                                               : (float)taken / (float)MAX(end - start, 1)};
        g_array_append_val(candidates, candidate);
        drawn = index;
        x = piece.right;
    }
}

static float round_height(float share)
{
    return CLAMP(roundf(share * HEIGHT_STEPS), 1, HEIGHT_STEPS) / HEIGHT_STEPS;
}

static gboolean touches_narrow_bar(const Candidate *candidates, guint count, guint i)
{
    const TlPiece *piece = &candidates[i].piece;
    return (i > 0 && !candidates[i - 1].piece.is_whole && candidates[i - 1].piece.right >= piece->left) ||
           (i + 1 < count && !candidates[i + 1].piece.is_whole && candidates[i + 1].piece.left <= piece->right);
}

static void add_pieces(TlStrip *strip, const Candidate *candidates, guint count)
{
    guint n_narrow = 0;
    float highest = 0;
    for (guint i = 0; i < count; i++) {
        n_narrow += !candidates[i].piece.is_whole;
        highest = MAX(highest, candidates[i].amount);
    }
    for (guint i = 0; i < count; i++) {
        TlPiece piece = candidates[i].piece;
        if (piece.ink == TL_INK_MARK && count <= MOST_MARKS) {
            piece.right = i + 1 < count ? candidates[i + 1].piece.left : strip->columns.count;
        } else if (piece.ink == TL_INK_MARK) {
            piece.ink = TL_INK_HUE;
            piece.top = round_height(sqrtf(candidates[i].amount / highest));
        } else if (!piece.is_whole && (n_narrow > MOST_NARROW_BARS ||
                                       (n_narrow > MOST_TOUCHING_BARS && touches_narrow_bar(candidates, count, i)))) {
            piece.top = round_height(candidates[i].amount);
        }
        tl_strip_add(strip, piece);
    }
}

void tl_strip_fill_bars(TlStrip *strip, const TlBarSet *set)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint lane = 0; lane < set->lanes.n_lanes; lane++) {
        g_array_set_size(candidates, 0);
        list_candidates(candidates, &strip->columns, set, lane);
        add_pieces(strip, (const Candidate *)(gpointer)candidates->data, candidates->len);
        tl_long_array_shed(&set->lanes.bars[lane]);
        if (set->kind->release_memory != NULL)
            set->kind->release_memory(set->source);
    }
}
