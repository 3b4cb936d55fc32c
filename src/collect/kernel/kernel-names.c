#include "collect/kernel/kernel-names.h"

#include "base/hash.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_FUNCTION_SIZE (1 << 20) /* kallsyms tells no sizes: a function ends where the next begins */

typedef struct {
    guint64 address;
    guint32 text; /* offset of its name, which its module's follows */
    guint8 rank;
    guint8 is_written;
} Function;

struct TlKernelNames {
    const TlSourceContext *context;
    GArray *functions; /* Function, by address and then rank */
    GString *texts;
    TlIdMap seen; /* addresses */
};

/* "ffffffffc0a01000 t ext4_read\t[ext4]" */
static void add_line(TlKernelNames *names, char *line)
{
    char *at;
    guint64 address = strtoull(line, &at, 16);
    if (address == 0 || strnlen(at, 4) < 4 || strchr("tTwW", at[1]) == NULL)
        return;
    char *rest;
    const char *name = strtok_r(at + 3, "\t\n", &rest), *module = strtok_r(NULL, "[]\n", &rest);
    if (name == NULL || g_str_has_prefix(name, "__pfx_"))
        return;

    /* Of several names for one function, prefer the one that people know. */
    Function function = {address, (guint32)names->texts->len, (guint8)((name[0] != '_') * 2 + (at[1] == 'T'))};
    g_array_append_val(names->functions, function);
    g_string_append_printf(names->texts, "%s%c%s%c", name, '\0', module != NULL ? module : "", '\0');
}

static int compare_functions(const void *a, const void *b)
{
    const Function *first = a, *second = b;
    return first->address != second->address ? (first->address > second->address ? 1 : -1) : first->rank - second->rank;
}

TlKernelNames *tl_kernel_names_new(const TlSourceContext *context, GError **error)
{
    int fd = tl_access_open_kallsyms(context->access, error);
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (file == NULL) {
        if (fd >= 0) {
            tl_fail_errno(error, "/proc/kallsyms");
            close(fd);
        }
        return NULL;
    }
    TlKernelNames *names = g_new0(TlKernelNames, 1);
    names->context = context;
    names->functions = g_array_new(FALSE, FALSE, sizeof(Function));
    names->texts = g_string_new(NULL);
    for (char line[1024]; fgets(line, sizeof line, file) != NULL;)
        add_line(names, line);
    fclose(file);
    g_array_sort(names->functions, compare_functions);
    return names;
}

void tl_kernel_names_free(TlKernelNames *names)
{
    g_array_unref(names->functions);
    g_string_free(names->texts, TRUE);
    tl_id_map_clear(&names->seen);
    g_free(names);
}

static void write_function_at(TlKernelNames *names, guint64 address)
{
    guint low = 0, high = names->functions->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(names->functions, Function, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || g_array_index(names->functions, Function, low - 1).is_written)
        return;
    Function *function = &g_array_index(names->functions, Function, low - 1);
    guint64 end = low < names->functions->len ? function[1].address : G_MAXUINT64;
    const char *name = names->texts->str + function->text, *module = name + strlen(name) + 1;
    TlSymbol symbol = {
        .source = names->context->source,
        .start = TL_NO_TIME,
        .address = function->address,
        .size = MIN(end - function->address, MAX_FUNCTION_SIZE),
        .module = module[0] != '\0' ? module : "kernel",
        .name = name,
    };
    function->is_written = TRUE;
    tl_sink_add_symbol(names->context->sink, &symbol);
}

void tl_kernel_names_note(TlKernelNames *names, TlCursor stack)
{
    if (tl_cursor_u64(&stack) != PERF_CONTEXT_KERNEL)
        return;
    while (tl_cursor_left(&stack) >= 8) {
        guint64 address = tl_cursor_u64(&stack);
        if (address >= PERF_CONTEXT_MAX)
            return;
        if (tl_id_map_get(&names->seen, address) != 0)
            continue;
        tl_id_map_set(&names->seen, address, 1);
        /* A return address may lie just past the function that made the call. */
        write_function_at(names, address);
        write_function_at(names, address - 1);
    }
}
