#include "symbols/pdb/msf.h"

#include "base/cursor.h"
#include "base/files.h"

#define MAGIC_SIZE 32
#define HEAD_SIZE 512 /* the smallest block */
#define MAX_BLOCK_SIZE 65536
#define COMPRESSED_MAGIC "Microsoft MSFZ Container"
#define NO_STREAM G_MAXUINT32

static const char magic[MAGIC_SIZE] = "Microsoft C/C++ MSF 7.00\r\n\x1a\x44\x53\0\0";

typedef struct {
    guint32 size; /* NO_STREAM once taken */
    TlCursor blocks;
} Stream;

struct TlMsf {
    TlMsfInput input;
    guint32 block_size;
    guint32 n_blocks;
    GBytes *directory;
    GArray *streams; /* Stream */
};

gboolean tl_msf_sniff(const void *head, gsize size)
{
    return size >= MAGIC_SIZE &&
           (memcmp(head, magic, MAGIC_SIZE) == 0 || memcmp(head, COMPRESSED_MAGIC, strlen(COMPRESSED_MAGIC)) == 0);
}

void tl_msf_free(TlMsf *msf)
{
    g_bytes_unref(msf->directory);
    g_array_unref(msf->streams);
    g_free(msf);
}

static gboolean read_at(const TlMsfInput *input, void *out, gsize size, guint64 offset)
{
    if (offset > input->size || size > input->size - offset)
        return FALSE;
    if (input->data == NULL)
        return tl_file_read_at(input->fd, out, size, offset);
    memcpy(out, input->data + offset, size);
    return TRUE;
}

static guint64 count_blocks(const TlMsf *msf, guint64 size)
{
    return (size + msf->block_size - 1) / msf->block_size;
}

static GBytes *gather(const TlMsf *msf, TlCursor blocks, guint64 size)
{
    g_autofree guint8 *data = size <= msf->input.size ? g_try_malloc(MAX(size, 1)) : NULL;
    for (guint64 at = 0; data != NULL && at < size; at += msf->block_size) {
        guint64 block = tl_cursor_u32(&blocks);
        if (block == 0 || block >= msf->n_blocks ||
            !read_at(&msf->input, data + at, MIN(size - at, msf->block_size), block * msf->block_size))
            return NULL;
    }
    return data != NULL ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

static TlCursor get_cursor(GBytes *bytes)
{
    return tl_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* A block that two streams claim shows damage that would otherwise pass for other names. */
static gboolean claim_blocks(const TlMsf *msf, TlCursor blocks, guint8 *used)
{
    while (tl_cursor_left(&blocks) > 0) {
        guint32 block = tl_cursor_u32(&blocks);
        if (block >= msf->n_blocks || used[block]++ != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean read_directory(TlMsf *msf, TlCursor head)
{
    msf->block_size = tl_cursor_u32(&head);
    tl_cursor_take(&head, 4);
    msf->n_blocks = tl_cursor_u32(&head);
    guint32 size = tl_cursor_u32(&head);
    tl_cursor_take(&head, 4);
    if (msf->block_size < HEAD_SIZE || msf->block_size > MAX_BLOCK_SIZE || msf->block_size & (msf->block_size - 1) ||
        (guint64)msf->n_blocks * msf->block_size > msf->input.size)
        return FALSE;
    g_autoptr(GBytes) list = gather(msf, head, 4 * count_blocks(msf, size));
    msf->directory = list != NULL ? gather(msf, get_cursor(list), size) : NULL;
    if (msf->directory == NULL)
        return FALSE;

    TlCursor directory = get_cursor(msf->directory);
    guint64 n_streams = tl_cursor_u32(&directory);
    TlCursor sizes = tl_cursor_sub(&directory, 4 * n_streams);
    g_autofree guint8 *used = g_malloc0(MAX(msf->n_blocks, 1));
    while (tl_cursor_left(&sizes) > 0 && msf->streams->len < G_MAXUINT16) {
        Stream stream = {tl_cursor_u32(&sizes)};
        stream.blocks = tl_cursor_sub(&directory, stream.size != NO_STREAM ? 4 * count_blocks(msf, stream.size) : 0);
        if (msf->streams->len > 0 && !claim_blocks(msf, stream.blocks, used)) /* the first is an old directory */
            return FALSE;
        g_array_append_val(msf->streams, stream);
    }
    return !directory.failed;
}

TlMsf *tl_msf_new(const TlMsfInput *input, GError **error)
{
    guint8 head[HEAD_SIZE] = {0};
    g_autoptr(TlMsf) msf = g_new(TlMsf, 1);
    *msf = (TlMsf){*input, .streams = g_array_new(FALSE, FALSE, sizeof(Stream))};
    gboolean readable = read_at(input, head, MIN(sizeof head, input->size), 0);
    if (readable && memcmp(head, "BSJB", 4) == 0)
        tl_fail(error, TL_ERROR_UNSUPPORTED, _("it is a portable PDB, which has no names for native code"));
    else if (readable && memcmp(head, COMPRESSED_MAGIC, strlen(COMPRESSED_MAGIC)) == 0)
        tl_fail(error, TL_ERROR_UNSUPPORTED,
                _("it is a PDB in the compressed MSFZ container, which Tracelark cannot read; Microsoft’s pdbtool "
                  "converts it to a plain PDB"));
    else if (!readable || !tl_msf_sniff(head, sizeof head))
        tl_fail(error, TL_ERROR_FORMAT, _("it is not a PDB"));
    else if (!read_directory(msf, tl_cursor(head + MAGIC_SIZE, sizeof head - MAGIC_SIZE)))
        tl_fail(error, TL_ERROR_DAMAGED, _("it is cut short or damaged"));
    else
        return g_steal_pointer(&msf);
    return NULL;
}

GBytes *tl_msf_take_stream(TlMsf *msf, guint index)
{
    Stream *stream = index < msf->streams->len ? &g_array_index(msf->streams, Stream, index) : NULL;
    if (stream == NULL || stream->size == NO_STREAM)
        return NULL;
    GBytes *bytes = gather(msf, stream->blocks, stream->size);
    stream->size = NO_STREAM;
    return bytes;
}
