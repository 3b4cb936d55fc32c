#include "import/container.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "import/byte-stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_DEPTH 8
#define MAX_MEMBERS 200000
#define MAX_NAME 1024

typedef struct {
    TlUnpacking unpacking;
    const char *file_name;
    const TlContainerVisitor *visitor;
    GHashTable *names; /* how often each has been met */
    guint n_members;
    gboolean done;
} Walk;

static void walk_stream(Walk *walk, TlByteStream *stream, const char *name, guint depth);

static gboolean is_over(const Walk *walk)
{
    return walk->done || walk->unpacking.exhausted || walk->unpacking.error != NULL;
}

G_GNUC_PRINTF(4, 5)
static void report(Walk *walk, const char *name, TlFaultKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = tl_phrase_new_valist(format, arguments);
    va_end(arguments);
    if (walk->visitor->fault != NULL)
        walk->visitor->fault(name, kind, detail, walk->visitor->data);
}

/* A decoder that fails once its input has run out met a cut. If the input failed first, that is the cause to tell. */
static void report_failure(Walk *walk, const TlByteStream *input, const char *name, const char *cause)
{
    g_autofree char *reason = tl_phrase_new("%s", cause);
    const char *file = walk->file_name;
    gboolean cut = tl_byte_stream_has_ended(input);
    if (is_over(walk) || (cut && tl_byte_stream_get_failure(input) != NULL))
        return;
    if (cut && name[0] == '\0')
        report(walk, name, TL_FAULT_CUT, N_("%s ends early"), file);
    else if (cut)
        report(walk, name, TL_FAULT_CUT, N_("%s ends inside %s"), file, name);
    else if (name[0] == '\0')
        report(walk, name, TL_FAULT_DAMAGED, N_("%s does not unpack: %s"), file, reason);
    else
        report(walk, name, TL_FAULT_DAMAGED, N_("%s in %s does not unpack: %s"), name, file, reason);
}

static void drain(TlByteStream *stream)
{
    const void *data;
    while (tl_byte_stream_read(stream, &data) > 0)
        continue;
}

static char *dup_member_name(Walk *walk, const char *parent, struct archive_entry *entry)
{
    const char *stored = archive_entry_pathname(entry);
    if (stored == NULL || stored[0] == '\0')
        stored = "unnamed";
    while (g_str_has_prefix(stored, "./"))
        stored += 2;
    g_autofree char *own = g_strdelimit(tl_text_dup_8bit((const guint8 *)stored, strnlen(stored, MAX_NAME)), "\\", '/');
    char *name = g_strconcat(parent, parent[0] != '\0' ? "/" : "", own, NULL);
    for (;;) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(walk->names, name)) + 1;
        g_hash_table_insert(walk->names, g_strdup(name), GUINT_TO_POINTER(count));
        if (count == 1)
            return name;
        g_autofree char *taken = name;
        name = g_strdup_printf("%s (%u)", taken, count);
    }
}

static void visit(Walk *walk, TlMember *member)
{
    g_autoptr(GError) error = NULL;
    if (walk->unpacking.error == NULL && !walk->visitor->visit(member, walk->visitor->data, &error))
        walk->done = TRUE;
    if (walk->unpacking.error == NULL)
        walk->unpacking.error = g_steal_pointer(&error);
}

/* FALSE if the entry's data failed. */
static gboolean walk_entry(Walk *walk, TlByteStream *input, struct archive *reader, struct archive_entry *entry,
                           const char *parent, guint depth, gboolean seeking)
{
    g_autofree char *name = dup_member_name(walk, parent, entry);
    if (archive_entry_is_encrypted(entry)) {
        visit(walk, &(TlMember){.name = name, .head = (const guint8 *)"", .encrypted = TRUE});
        return TRUE;
    }
    g_autoptr(TlByteStream) stream = tl_byte_stream_new_entry(input, reader);
    if (archive_entry_filetype(entry) == AE_IFREG)
        walk_stream(walk, stream, name, depth);
    /* libarchive would skip the rest by itself, but outside the budget. */
    if (!seeking && !is_over(walk))
        drain(stream);
    if (tl_byte_stream_get_failure(stream) != NULL)
        report_failure(walk, input, name, tl_byte_stream_get_failure(stream));
    return tl_byte_stream_get_failure(stream) == NULL;
}

/* FALSE, with nothing visited, if `seeking` found no central directory to go by. */
static gboolean walk_entries(Walk *walk, TlByteStream *input, TlContentKind kind, const char *name, guint depth,
                             gboolean seeking)
{
    struct archive *reader = tl_byte_stream_open_reader(input, kind, seeking);
    struct archive_entry *entry;
    int status = archive_errno(reader) == 0 ? ARCHIVE_OK : ARCHIVE_FATAL;
    gboolean any = FALSE, sound = TRUE;
    while (status > ARCHIVE_FATAL && !is_over(walk) &&
           (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF) {
        if (++walk->n_members > MAX_MEMBERS) {
            report(walk, "", TL_FAULT_DAMAGED, N_("only the first %d files of %s were looked at"), MAX_MEMBERS,
                   walk->file_name);
            walk->done = TRUE;
        } else if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
            any = TRUE;
            sound = walk_entry(walk, input, reader, entry, name, depth + 1, seeking);
        } else if (sound && (any || !seeking)) {
            g_autofree char *reason = tl_byte_stream_dup_reason(reader);
            report_failure(walk, input, name, reason);
            sound = FALSE;
        } else if (!any && seeking) {
            break;
        }
    }
    archive_read_free(reader);
    return any || !seeking;
}

static void walk_compressed(Walk *walk, TlByteStream *input, TlContentKind kind, const char *name, guint depth)
{
    g_autoptr(TlByteStream) stream = tl_byte_stream_new_inflated(input, kind);
    gsize size;
    const guint8 *head = tl_byte_stream_peek(stream, &size);
    TlContent content = tl_sniff(head, MIN(size, TL_SNIFF_SIZE));
    walk_stream(walk, stream, name, depth + 1);
    /* A tar's reader stops short of the checksum that covers it. */
    if (tl_content_is_container(&content) && !is_over(walk))
        drain(stream);
    if (tl_byte_stream_get_failure(stream) != NULL)
        report_failure(walk, input, name, tl_byte_stream_get_failure(stream));
}

static void walk_stream(Walk *walk, TlByteStream *stream, const char *name, guint depth)
{
    TlMember member = {.name = name, .stream = stream};
    member.head = tl_byte_stream_peek(stream, &member.head_size);
    member.head_size = MIN(member.head_size, TL_SNIFF_SIZE);
    member.content = tl_sniff(member.head, member.head_size);
    TlContentKind kind = member.content.kind;
    if (!tl_content_is_container(&member.content)) {
        if (depth > 0)
            visit(walk, &member);
    } else if (depth >= MAX_DEPTH) {
        report(walk, name, TL_FAULT_DAMAGED, N_("%s nests containers more than %d deep"), walk->file_name, MAX_DEPTH);
    } else if (kind != TL_CONTENT_ZIP && kind != TL_CONTENT_TAR) {
        walk_compressed(walk, stream, kind, name, depth);
    } else if (kind == TL_CONTENT_TAR || depth > 0) {
        walk_entries(walk, stream, kind, name, depth, FALSE);
    } else if (!walk_entries(walk, stream, kind, name, depth, TRUE)) {
        tl_byte_stream_rewind(stream);
        walk_entries(walk, stream, kind, name, depth, FALSE);
    }
}

gboolean tl_container_walk(const TlTraceFile *file, const TlContainerVisitor *visitor, const TlTask *task,
                           GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint64 budget = tl_trace_file_get_expansion_limit(file);
    Walk walk = {.unpacking = {task, budget}, .file_name = file->name, .visitor = visitor, .names = names};
    g_autoptr(TlByteStream) stream = tl_byte_stream_new_file(&walk.unpacking, file->fd, file->size, file->name);

    /* libarchive converts names to the locale's encoding, and drops those that it cannot. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    walk_stream(&walk, stream, "", 0);
    uselocale(before);
    if (utf8 != NULL)
        freelocale(utf8);

    if (walk.unpacking.error != NULL) {
        g_propagate_error(error, walk.unpacking.error);
        return FALSE;
    }
    if (walk.unpacking.exhausted) {
        g_autofree char *limit = tl_size_dup_text(budget);
        report(&walk, "", TL_FAULT_CUT, N_("%s expands beyond reason, so only its first %s were unpacked"), file->name,
               limit);
    }
    return TRUE;
}

gboolean tl_container_walk_path(const char *path, const TlContainerVisitor *visitor, const TlTask *task, GError **error)
{
    g_autofree char *name = g_filename_display_name(path);
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return TRUE;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    gboolean ok = fd >= 0 && fstat(fd, &status) == 0
                      ? tl_container_walk(&(TlTraceFile){name, fd, (guint64)status.st_size}, visitor, task, error)
                      : tl_fail_errno(error, _("Cannot open %s"), name);
    if (fd >= 0)
        close(fd);
    return ok;
}

static gboolean is_zero(const guint8 *data, gsize size)
{
    return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

/* The unused part of a preallocated log becomes a hole. */
static gboolean copy_sparsely(TlByteStream *stream, int fd, guint64 *size)
{
    const void *data;
    for (gsize count; stream != NULL && (count = tl_byte_stream_read(stream, &data)) > 0; *size += count)
        if (is_zero(data, count) ? lseek(fd, (off_t)count, SEEK_CUR) < 0 : !tl_file_write_all(fd, data, count))
            return FALSE;
    return ftruncate(fd, (off_t)*size) == 0;
}

int tl_member_unpack(TlMember *member, guint64 *size, GError **error)
{
    *size = 0;
    int fd = tl_file_open_scratch(error);
    if (fd < 0 || copy_sparsely(member->stream, fd, size))
        return fd;
    tl_file_fail_scratch(fd, error);
    close(fd);
    return -1;
}
