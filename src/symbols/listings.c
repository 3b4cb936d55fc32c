#include "symbols/listings.h"

#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE (64 << 10)
#define MAX_KALLSYMS_BYTES (256 << 20)
#define MAX_KERNEL_FUNCTION (256 << 10) /* so that the last name before a gap does not cover it */

/* Returns the bytes up to the end of the last whole line. One longer than the buffer is skipped. */
static guint64 read_lines(int fd, guint64 most, void (*func)(char *line, gpointer data), gpointer data)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    guint64 done = 0;
    gsize held = 0;
    gboolean skipping = FALSE;
    for (gssize count; done < most && (count = read(fd, buffer + held, BUFFER_SIZE - held)) > 0;) {
        char *line = buffer, *limit = buffer + held + count;
        for (char *end; (end = memchr(line, '\n', (gsize)(limit - line))) != NULL; line = end + 1) {
            *end = '\0';
            if (!skipping)
                func(line, data);
            skipping = FALSE;
        }
        if (limit - line == BUFFER_SIZE) {
            skipping = TRUE;
            line = limit;
        }
        done += (guint64)(line - buffer);
        held = (gsize)(limit - line);
        memmove(buffer, line, held);
    }
    return done;
}

static gboolean take_hex(char **at, guint64 *value)
{
    char *end;
    *value = g_ascii_strtoull(*at, &end, 16);
    if (!g_ascii_isxdigit(**at) || *end != ' ')
        return FALSE;
    *at = end + 1;
    return TRUE;
}

typedef struct {
    TlNames *names;
    guint64 text;
} Kallsyms;

/* "ffffffffc0a01000 t ext4_map_blocks\t[ext4]" */
static void add_kernel_symbol(char *line, gpointer data)
{
    Kallsyms *kallsyms = data;
    guint64 address;
    if (!take_hex(&line, &address) || address == 0 || line[0] == '\0' || line[1] != ' ')
        return;
    char *name = line + 2, *module = strstr(name, "\t[");
    if (module != NULL) {
        *module = '\0';
        module += 2;
        module[strcspn(module, "]")] = '\0';
    }
    if (strcmp(name, "_text") == 0)
        kallsyms->text = address;
    if (strchr("tTwW", line[0]) == NULL || name[0] == '$' || g_str_has_prefix(name, "__pfx_"))
        return;
    guint32 rank = tl_names_get_count(kallsyms->names); /* of aliases, perf shows the last */
    tl_names_add(kallsyms->names, &(TlName){address, address + MIN(MAX_KERNEL_FUNCTION, G_MAXUINT64 - address), name,
                                            module != NULL ? module : "kernel", rank, TRUE});
}

TlNames *tl_kallsyms_read(int fd, guint64 *text)
{
    Kallsyms kallsyms = {tl_names_new()};
    read_lines(fd, MAX_KALLSYMS_BYTES, add_kernel_symbol, &kallsyms);
    tl_names_sort(kallsyms.names);
    if (tl_names_get_count(kallsyms.names) == 0)
        g_clear_pointer(&kallsyms.names, tl_names_free);
    *text = kallsyms.text;
    return kallsyms.names;
}

typedef struct {
    TlPerfMapFunc func;
    gpointer data;
} PerfMap;

/* "7f3a1000 2c name" */
static void add_compiled(char *line, gpointer data)
{
    const PerfMap *map = data;
    guint64 address, size;
    if (take_hex(&line, &address) && take_hex(&line, &size) && g_strstrip(line)[0] != '\0')
        map->func(address, size, line, map->data);
}

void tl_perf_map_read(int fd, guint64 *offset, guint64 most, TlPerfMapFunc func, gpointer data)
{
    if (lseek(fd, (off_t)*offset, SEEK_SET) >= 0)
        *offset += read_lines(fd, most, add_compiled, &(PerfMap){func, data});
}

/* "instance class [System.Runtime]System.Uri [shop] Shop.Cart::Find(int32)[OptimizedTier1]". The tier is left out, so
 * that all the compilations of a method are one frame. */
char *tl_perf_map_dup_managed(const char *name, char **assembly)
{
    const char *open = strstr(name, " ["), *close = NULL;
    while (open != NULL && (close = strchr(open, ']')) != NULL && close[1] != ' ')
        open = strstr(close, " [");
    const char *colons = open != NULL && close != NULL && close > open + 2 ? strstr(close, "::") : NULL;
    const char *end = colons != NULL ? strrchr(colons, ')') : NULL;
    /* A demangled C++ name can have the same marks, but starts with its scope. */
    if (end == NULL || (end[1] != '\0' && end[1] != '[') || strstr(name, "::") != colons)
        return NULL;
    *assembly = g_strndup(open + 2, (gsize)(close - open - 2));
    return g_strdup_printf("%.*s.%.*s", (int)(colons - close - 2), close + 2, (int)(end - colons - 1), colons + 2);
}
