#include "store/live/redo-log.h"

#include "base/files.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "TLRKREDO"
#define DIGEST_SIZE 16

/* Both are indexes of pages. */
typedef struct {
    guint32 page;
    guint32 place;
} Entry;

typedef struct {
    guint8 digest[DIGEST_SIZE];
    guint64 n_entries;
    char magic[sizeof MAGIC - 1];
} Trailer;

guint64 tl_redo_log_measure(guint n_pages)
{
    return (guint64)n_pages * (TL_LIVE_PAGE_SIZE + sizeof(Entry)) + sizeof(Trailer);
}

gboolean tl_page_write(const TlPage *page, int fd, guint64 offset)
{
    return tl_file_write_at(fd, page->bytes, sizeof page->bytes, offset);
}

static void add_to_checksum(GChecksum *checksum, const Entry *entry, const guint8 *page)
{
    g_checksum_update(checksum, (const guint8 *)entry, sizeof *entry);
    g_checksum_update(checksum, page, TL_LIVE_PAGE_SIZE);
}

gboolean tl_redo_log_write(int fd, const GPtrArray *pages, guint64 old_size, guint64 new_size)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GByteArray) tail = g_byte_array_new();
    guint64 end = MAX(old_size, new_size);
    for (guint i = 0; i < pages->len; i++) {
        const TlPage *page = pages->pdata[i];
        guint64 place = page->offset;
        if (page->offset < old_size) {
            place = end;
            end += TL_LIVE_PAGE_SIZE;
        }
        if (!tl_page_write(page, fd, place))
            return FALSE;
        Entry entry = {GUINT32_TO_LE(page->offset / TL_LIVE_PAGE_SIZE), GUINT32_TO_LE(place / TL_LIVE_PAGE_SIZE)};
        add_to_checksum(checksum, &entry, page->bytes);
        g_byte_array_append(tail, (const guint8 *)&entry, sizeof entry);
    }
    Trailer trailer = {.n_entries = GUINT64_TO_LE(pages->len)};
    memcpy(trailer.magic, MAGIC, sizeof trailer.magic);
    g_checksum_get_digest(checksum, trailer.digest, &(gsize){DIGEST_SIZE});
    g_byte_array_append(tail, (const guint8 *)&trailer, sizeof trailer);
    return tl_file_write_at(fd, tail->data, tail->len, end) && ftruncate(fd, (off_t)(end + tail->len)) == 0;
}

gboolean tl_redo_log_read(int fd, TlIdMap *places)
{
    struct stat status;
    Trailer trailer;
    if (fstat(fd, &status) != 0 || status.st_size < TL_LIVE_PAGE_SIZE)
        return FALSE;
    guint64 end = (guint64)status.st_size - sizeof trailer;
    if (!tl_file_read_at(fd, &trailer, sizeof trailer, end) || memcmp(trailer.magic, MAGIC, sizeof trailer.magic) != 0)
        return FALSE;
    guint64 n_entries = GUINT64_FROM_LE(trailer.n_entries);
    if (n_entries > end / TL_LIVE_PAGE_SIZE)
        return FALSE;

    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    guint8 page[TL_LIVE_PAGE_SIZE], digest[DIGEST_SIZE];
    Entry entry;
    for (guint64 at = end - n_entries * sizeof entry;
         at < end && tl_file_read_at(fd, &entry, sizeof entry, at) &&
         tl_file_read_at(fd, page, sizeof page, (guint64)GUINT32_FROM_LE(entry.place) * sizeof page);
         at += sizeof entry) {
        add_to_checksum(checksum, &entry, page);
        tl_id_map_set(places, GUINT32_FROM_LE(entry.page), GUINT32_FROM_LE(entry.place) + 1);
    }
    g_checksum_get_digest(checksum, digest, &(gsize){DIGEST_SIZE});
    if (memcmp(digest, trailer.digest, DIGEST_SIZE) == 0)
        return TRUE;
    tl_id_map_clear(places);
    return FALSE;
}
