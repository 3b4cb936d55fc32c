#include "import/parts.h"

#include "base/bounds.h"
#include "base/files.h"
#include "import/container.h"

#include <unistd.h>

#define MAX_FAULTS 100
#define COMPARED_AT_ONCE (16 << 10)
#define HEAD_BYTES 1024 /* files are compared only if these are equal */
#define ORIGIN_BYTES (64 << 10)

/* The state of the search for traces in one container. */
typedef struct {
    TlParts *parts;
    const TlGivenFile *file;
    const char *base_name; /* for faults, which are stored and so should not tell where the file was */
    const char *wanted;
    GError *reason; /* the best explanation so far, in case it holds no trace */
    gboolean reason_is_damage;
} Search;

static void free_part(gpointer data)
{
    TlPart *part = data;
    if (part->member != NULL)
        close(part->input.fd);
    g_free((char *)part->input.name);
    g_free((char *)part->input.path);
    g_free(part->member);
    g_free(part);
}

static void free_fault(gpointer data)
{
    TlPartFault *fault = data;
    g_free(fault->detail);
    g_free(fault);
}

void tl_parts_free(TlParts *parts)
{
    g_ptr_array_unref(parts->parts);
    g_ptr_array_unref(parts->faults);
    g_free(parts);
}

void tl_parts_add_fault(const TlParts *parts, TlFaultKind kind, const char *detail)
{
    if (kind == TL_FAULT_NOTE && parts->faults->len >= MAX_FAULTS)
        return;
    TlPartFault fault = {kind, MAX(parts->parts->len, 1) - 1, g_strdup(detail)};
    g_ptr_array_add(parts->faults, g_memdup2(&fault, sizeof fault));
}

void tl_parts_add_error(const TlParts *parts, TlFaultKind kind, const GError *error)
{
    g_autofree char *detail = tl_error_dup_phrase(error);
    tl_parts_add_fault(parts, kind, detail);
}

static void add_part(TlParts *parts, const TlPart *part)
{
    g_debug("Found %s in %s%s%s", part->importer != NULL ? part->importer->format : "an archive", part->file->name,
            part->member != NULL ? ", member " : "", part->member != NULL ? part->member : "");
    const TlGivenFile *file = part->file;
    g_autofree char *absolute = file->path != NULL ? g_canonicalize_filename(file->path, NULL) : g_strdup(file->name);
    TlPart *added = g_memdup2(part, sizeof *part);
    added->input.path = g_build_filename(absolute, part->member, NULL);
    g_ptr_array_add(parts->parts, added);
    tl_given_files_allow_descriptors(parts->parts->len);
}

static gboolean is_wanted(const Search *search, const char *name)
{
    return search->wanted == NULL || strcmp(search->wanted, name) == 0 || tl_name_is_companion(search->wanted, name);
}

static void leave_out(Search *search, const TlMember *member)
{
    gboolean whole = member->name[0] == '\0';
    /* macOS zips a file's attributes as __MACOSX/._NAME. */
    g_autofree char *base = g_path_get_basename(member->name);
    gboolean missed = tl_name_suggests_trace(base) && !g_str_has_prefix(base, "._");
    if (!whole && !missed && !member->encrypted && member->content.kind != TL_CONTENT_FOREIGN)
        return;
    g_autofree char *name =
        whole ? g_strdup(search->file->name) : tl_phrase_new(N_("%s in %s"), member->name, search->base_name);
    g_autoptr(GError) reason = NULL;
    if (member->encrypted)
        tl_fail(&reason, TL_ERROR_UNSUPPORTED, N_("%s is password-protected. Unpack the zip first"), name);
    else if (member->head_size == 0)
        tl_fail(&reason, TL_ERROR_FORMAT, N_("%s is empty"), name);
    else
        tl_content_refuse(&member->content, name, &reason);
    tl_parts_add_error(search->parts, missed ? TL_FAULT_WARNING : TL_FAULT_NOTE, reason);
    if (search->reason == NULL) {
        search->reason_is_damage = member->encrypted;
        search->reason = g_steal_pointer(&reason);
        if (member->encrypted)
            g_prefix_error(&search->reason, _("Cannot read %s: "), search->file->name);
        else if (!whole)
            g_prefix_error(&search->reason, _("%s holds no trace: "), search->file->name);
    }
}

static gboolean take_member(TlMember *member, gpointer data, GError **error)
{
    Search *search = data;
    if (!is_wanted(search, member->name))
        return TRUE;
    if (!tl_content_is_trace(&member->content)) {
        leave_out(search, member);
        return TRUE;
    }
    if (search->parts->parts->len >= TL_MAX_SOURCES)
        return tl_fail(error, TL_ERROR_LIMIT, N_("%s holds more than the %d traces that can be opened as one"),
                       search->file->name, TL_MAX_SOURCES);
    TlPart part = {.file = search->file, .importer = member->content.importer};
    part.input.fd = tl_member_unpack(member, &part.input.size, error);
    if (part.input.fd < 0) {
        g_prefix_error(error, "%s: ", search->file->name);
        return FALSE;
    }
    part.member = g_strdup(member->name);
    add_part(search->parts, &part);
    return TRUE;
}

static void take_fault(const char *name, TlFaultKind kind, const char *detail, gpointer data)
{
    Search *search = data;
    if (!is_wanted(search, name) && !g_str_has_prefix(search->wanted, name))
        return;
    tl_parts_add_fault(search->parts, kind, detail);
    if (!search->reason_is_damage) {
        g_clear_error(&search->reason);
        tl_fail(&search->reason, TL_ERROR_DAMAGED, N_("No trace can be read from %s: %s"), search->file->name, detail);
        search->reason_is_damage = TRUE;
    }
}

static gboolean search_container(TlParts *parts, const TlGivenFile *file, const char *member, const TlTask *task,
                                 GError **error)
{
    guint before = parts->parts->len;
    g_autofree char *base_name = g_path_get_basename(file->name);
    Search search = {parts, file, base_name, member};
    TlTraceFile input = {base_name, file->fd, (guint64)file->status.st_size};
    gboolean ok = tl_container_walk(&input, &(TlContainerVisitor){take_member, take_fault, &search}, task, error);
    g_autoptr(GError) reason = search.reason;
    if (!ok || parts->parts->len > before || file->folder != NULL)
        return ok;
    if (reason != NULL)
        g_propagate_error(error, g_steal_pointer(&reason));
    else if (member != NULL)
        tl_fail(error, TL_ERROR_FORMAT, N_("%s holds no trace named %s"), file->name, member);
    else
        tl_fail(error, TL_ERROR_FORMAT, N_("%s holds no trace"), file->name);
    return FALSE;
}

static gboolean add_file(TlParts *parts, const TlGivenFile *file, const char *member, const TlTask *task,
                         GError **error)
{
    if (file->problem != NULL) {
        tl_parts_add_fault(
            parts, file->content.kind == TL_CONTENT_FOREIGN && file->folder != NULL ? TL_FAULT_NOTE : TL_FAULT_WARNING,
            file->problem);
        return TRUE;
    }
    if (tl_content_is_container(&file->content))
        return search_container(parts, file, member, task, error);
    if (member != NULL)
        return tl_fail(error, TL_ERROR_FORMAT, N_("%s is a single trace, with no member named %s"), file->name, member);
    add_part(parts, &(TlPart){{NULL, file->fd, (guint64)file->status.st_size}, file, NULL, file->content.importer});
    if (file->companion) {
        g_autofree char *note =
            tl_phrase_new(N_("%s was found beside the trace, and is read as a part of it"), file->name);
        tl_parts_add_fault(parts, TL_FAULT_NOTE, note);
    }
    return TRUE;
}

/* The last `n_components` components of the part's path. */
static char *dup_name(const TlPart *part, guint n_components)
{
    const char *path = part->input.path, *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --n_components > 0))
        start--;
    return g_utf8_make_valid(start, -1);
}

static void name_parts(GPtrArray *parts)
{
    g_autoptr(GPtrArray) ambiguous = g_ptr_array_new();
    g_ptr_array_extend(ambiguous, parts, NULL, NULL);
    for (guint n_components = 1; ambiguous->len > 0 && n_components <= 32; n_components++) {
        g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
        for (guint i = 0; i < ambiguous->len; i++) {
            TlPart *part = ambiguous->pdata[i];
            g_free((char *)part->input.name);
            char *name = dup_name(part, n_components);
            part->input.name = name;
            g_hash_table_insert(counts, name,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1));
        }
        for (guint i = ambiguous->len; i-- > 0;)
            if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, ((TlPart *)ambiguous->pdata[i])->input.name)) == 1)
                g_ptr_array_remove_index_fast(ambiguous, i);
    }
}

/* Whether the shorter of two files is the beginning of the other, or all of it. */
static gboolean begin_alike(const TlTraceFile *a, const TlTraceFile *b, const TlTask *task)
{
    g_autofree guint8 *buffer = g_malloc(2 * COMPARED_AT_ONCE);
    for (guint64 at = 0, size = MIN(a->size, b->size); at < size; at += COMPARED_AT_ONCE) {
        gsize count = MIN(COMPARED_AT_ONCE, size - at);
        if (!tl_task_check(task, NULL) || !tl_file_read_at(a->fd, buffer, count, at) ||
            !tl_file_read_at(b->fd, buffer + count, count, at) || memcmp(buffer, buffer + count, count) != 0)
            return FALSE;
    }
    return TRUE;
}

static TlGuid hash_beginning(const TlTraceFile *input, gsize size)
{
    size = MIN(size, input->size);
    g_autofree guint8 *bytes = g_malloc(size + 1);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    TlGuid hash = {{0}};
    if (tl_file_read_at(input->fd, bytes, size, 0)) {
        g_checksum_update(checksum, bytes, (gssize)size);
        g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
        memcpy(&hash, digest, sizeof hash);
    }
    return hash;
}

TlGuid tl_part_get_origin(const TlPart *part)
{
    return hash_beginning(&part->input, ORIGIN_BYTES);
}

/* Removes part `index`, which `original` contains. What was wrong with its container goes with it. */
static void drop_copy(TlParts *parts, guint index, const TlPart *original)
{
    const TlPart *copy = parts->parts->pdata[index];
    g_autofree char *name =
        copy->member != NULL && copy->member[0] != '\0' ? dup_name(copy, 2) : g_strdup(copy->input.name);
    g_autofree char *note = tl_phrase_new(N_("%s is a copy of %s or of its beginning, so its events are counted once"),
                                          name, original->input.name);
    for (guint i = parts->faults->len; i-- > 0;) {
        TlPartFault *fault = parts->faults->pdata[i];
        if (fault->part == index && fault->kind < TL_FAULT_WARNING && copy->input.size < original->input.size)
            g_ptr_array_remove_index(parts->faults, i);
        else if (fault->part >= index && fault->part > 0)
            fault->part--;
    }
    g_ptr_array_remove_index(parts->parts, index);
    tl_parts_add_fault(parts, TL_FAULT_NOTE, note);
}

/* Keeps the longest of files that begin alike, and the first of equal ones. */
static void drop_copies(TlParts *parts, const TlTask *task)
{
    GPtrArray *all = parts->parts;
    g_autoptr(GArray) heads = g_array_new(FALSE, FALSE, sizeof(TlGuid));
    for (guint i = 0; all->len > 1 && i < all->len; i++) {
        TlGuid head = hash_beginning(&((const TlPart *)all->pdata[i])->input, HEAD_BYTES);
        g_array_append_val(heads, head);
    }
    for (guint i = heads->len; i-- > 0;) {
        const TlPart *part = all->pdata[i];
        for (guint k = 0; k < all->len; k++) {
            const TlPart *other = all->pdata[k];
            gboolean goes_first =
                other->input.size > part->input.size || (other->input.size == part->input.size && k < i);
            if (goes_first && tl_guid_equal(&g_array_index(heads, TlGuid, i), &g_array_index(heads, TlGuid, k)) &&
                begin_alike(&part->input, &other->input, task)) {
                drop_copy(parts, i, other);
                g_array_remove_index(heads, i);
                break;
            }
        }
    }
}

TlParts *tl_parts_gather(const GPtrArray *files, const char *member, const TlTask *task, GError **error)
{
    g_autoptr(TlParts) parts = g_new(TlParts, 1);
    *parts = (TlParts){g_ptr_array_new_with_free_func(free_part), g_ptr_array_new_with_free_func(free_fault)};
    for (guint i = 0; i < files->len; i++)
        if (!add_file(parts, files->pdata[i], member, task, error))
            return NULL;
    if (parts->parts->len == 0) {
        tl_fail(error, TL_ERROR_FORMAT, N_("%s is a folder that holds no trace"),
                ((const TlGivenFile *)files->pdata[0])->folder);
        return NULL;
    }
    name_parts(parts->parts);
    drop_copies(parts, task);
    name_parts(parts->parts);
    return g_steal_pointer(&parts);
}
