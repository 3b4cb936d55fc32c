/* Shared by row-set.c, which makes sets, row-order.c, which sorts them and numbers their rows, and scan.c. */
#pragma once

#include "base/sort/spill.h"
#include "query/engine/condition.h"
#include "query/engine/row-set.h"

#define TL_POSITIONS_AT_ONCE 65536

/* Which rows are in a set. Shared by its sorted forms. */
typedef struct {
    TlRowSource *source;
    guint64 *first_rows; /* in the source's order: of each part, and then the count */
    guint64 **bitmaps;   /* of each part; NULL where it has all or no rows, or the source counted them unread */
} TlRowMembers;

struct TlRowSet {
    TlRowMembers *members;
    char *sort;
    TlSpill *order; /* guint64: the position of each row; NULL for the source's order */
    guint64 limit;
};

/* What one worker needs to read parts. The members are made by tl_part_reader_get(). */
typedef struct {
    gpointer cursor;
    guint16 *rows;
} TlPartReader;

typedef struct {
    TlRowSource *source;
    TlPartReader each[TL_MAX_WORKERS];
} TlPartReaders;

TlPartReader *tl_part_reader_get(TlPartReaders *readers, guint worker);
void tl_part_readers_clear(TlPartReaders *readers);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlPartReaders, tl_part_readers_clear)

/* A set of the rows for which `condition` holds, or of all for NULL. */
TlRowSet *tl_row_set_new_matching(TlRowSource *source, TlCondition *condition, const TlTask *task, GError **error);

/* A set with the same members, in the source's order. */
TlRowSet *tl_row_set_share(TlRowSet *rows);

/* Like tl_row_set_read_part(), but it reads as little as it can and always gives as many rows as were counted. */
guint tl_row_set_list_part(const TlRowSet *rows, gpointer cursor, guint part, guint16 *part_rows);

/* A bitmap of a part's rows is made when its first bit is set. */
void tl_part_bitmap_set(guint64 **bitmaps, const TlRowSource *source, guint part, guint row);
guint tl_part_bitmap_list(guint64 *const *bitmaps, const TlRowSource *source, guint part, guint16 *rows);
void tl_part_bitmaps_free(guint64 **bitmaps, const TlRowSource *source);

/* The columns of a sort, and their directions. */
typedef struct {
    GPtrArray *columns;
    GArray *descending; /* gboolean */
} TlSortKeys;

gboolean tl_sort_keys_init(TlSortKeys *keys, TlRowSource *source, const char *sort, TlInputPlace *place,
                           GError **error);
void tl_sort_keys_clear(TlSortKeys *keys);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlSortKeys, tl_sort_keys_clear)

gboolean tl_sort_keys_keep_order(const TlSortKeys *keys);

/* The key of a batch's row, from the vectors of those columns. It ends in the row's position, as an ordinal. */
void tl_sort_keys_append(const TlSortKeys *keys, const TlBatch *batch, const TlVector *vectors, guint index,
                         GString *key);
