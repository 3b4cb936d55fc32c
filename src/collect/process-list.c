#include "collect/process-list.h"

#include "base/sort/compare.h"
#include "collect/access.h"
#include "collect/dotnet/app.h"
#include "collect/proc/procfs.h"
#include "collect/session/host.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROCESSES "processes"
#define SOURCES "sources:" /* and the pids, as a GVariant's text */
#define PROCESS_TYPE "(sibssi)"

enum {
    NAME,
    RANK = 5
};

static const TlTableColumn columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT},           {"pid", N_("ID"), TL_CELL_INTEGER},
    {"runtime", N_("Runtime"), TL_CELL_TEXT},           {"user", N_("User"), TL_CELL_TEXT},
    {"command_line", N_("Command Line"), TL_CELL_TEXT}, {"rank", NULL, TL_CELL_INTEGER, TRUE},
};

static const char *get_user_name(GHashTable *names, uid_t uid)
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
    if (name == NULL) {
        char buffer[4096];
        struct passwd entry, *found = NULL;
        getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
        name = found != NULL ? g_utf8_make_valid(found->pw_name, -1) : g_strdup_printf("%u", uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static void add_process(GVariantBuilder *list, pid_t pid, TlAccess *access, GHashTable *users)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid), *raw_line = tl_procfs_dup_command_line(pid);
    TlProcStat process;
    struct stat owner;
    if (raw_line == NULL || !tl_procfs_read_stat(pid, -1, &process) || stat(path, &owner) != 0)
        return;
    gboolean is_dotnet = tl_access_has_diagnostics(access, pid);
    g_autofree char *app = is_dotnet ? tl_dotnet_app_dup_name(pid) : NULL;
    g_autofree char *shown = g_utf8_make_valid(app != NULL ? app : process.name, -1);
    g_autofree char *line = g_utf8_make_valid(raw_line, -1);
    g_variant_builder_add(list, PROCESS_TYPE, shown, pid, is_dotnet, get_user_name(users, owner.st_uid), line,
                          is_dotnet ? 0 : 1 + (owner.st_uid != geteuid()));
}

static GVariant *read_processes(void)
{
    g_autoptr(TlAccess) access = tl_access_new(TL_ACCESS_OWN_RIGHTS);
    g_autoptr(GHashTable) users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) pids = tl_procfs_list_processes();
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("a" PROCESS_TYPE));
    for (guint i = 0; i < pids->len; i++)
        add_process(&list, g_array_index(pids, pid_t, i), access, users);
    return g_variant_ref_sink(g_variant_builder_end(&list));
}

TlTable *tl_process_list_read(GError **error)
{
    g_autoptr(GVariant) list =
        tl_host_is_sandboxed() ? tl_host_ask(PROCESSES, G_VARIANT_TYPE("a" PROCESS_TYPE), error) : read_processes();
    if (list == NULL)
        return NULL;
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    GVariantIter rows;
    g_variant_iter_init(&rows, list);
    char *name, *user, *line;
    gint32 pid, rank;
    gboolean is_dotnet;
    while (g_variant_iter_loop(&rows, PROCESS_TYPE, &name, &pid, &is_dotnet, &user, &line, &rank))
        tl_table_add_row(table, (guint64)pid,
                         (TlCell[]){tl_cell_text(name), tl_cell_integer(pid), tl_cell_text(is_dotnet ? ".NET" : NULL),
                                    tl_cell_text(user), tl_cell_text(line), tl_cell_integer(rank)});
    tl_table_sort(table, NAME, FALSE);
    tl_table_sort(table, RANK, FALSE);
    return table;
}

static GStrv read_event_sources(const GArray *pids)
{
    g_autoptr(TlAccess) access = tl_access_new(TL_ACCESS_OWN_RIGHTS);
    g_autoptr(GArray) all = pids->len == 0 ? tl_procfs_list_processes() : NULL;
    const GArray *chosen = all != NULL ? all : pids;
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < chosen->len; i++) {
        pid_t pid = g_array_index(chosen, pid_t, i);
        int folder = tl_access_has_diagnostics(access, pid) ? tl_dotnet_app_open_folder(pid) : -1;
        if (folder < 0)
            continue;
        g_auto(GStrv) names = tl_dotnet_app_list_event_sources(folder);
        close(folder);
        for (GStrv name = names; *name != NULL; name++)
            if (!g_ptr_array_find_with_equal_func(found, *name, g_str_equal, NULL))
                g_ptr_array_add(found, g_strdup(*name));
    }
    g_ptr_array_sort(found, tl_compare_strings);
    g_ptr_array_add(found, NULL);
    return (GStrv)g_ptr_array_free(found, FALSE);
}

GStrv tl_process_list_event_sources(const GArray *pids)
{
    if (!tl_host_is_sandboxed())
        return read_event_sources(pids);
    g_autoptr(GVariant) numbers =
        g_variant_ref_sink(g_variant_new_fixed_array(G_VARIANT_TYPE_INT32, pids->data, pids->len, sizeof(pid_t)));
    g_autoptr(GString) mode = g_variant_print_string(numbers, g_string_new(SOURCES), FALSE);
    g_autoptr(GVariant) names = tl_host_ask(mode->str, G_VARIANT_TYPE_BYTESTRING_ARRAY, NULL);
    return names != NULL ? g_variant_dup_bytestring_array(names, NULL) : g_new0(char *, 1);
}

static GVariant *answer_sources(const char *text)
{
    g_autoptr(GVariant) numbers = g_variant_parse(G_VARIANT_TYPE("ai"), text, NULL, NULL, NULL);
    if (numbers == NULL)
        return NULL;
    gsize n_pids;
    const pid_t *chosen = g_variant_get_fixed_array(numbers, &n_pids, sizeof(pid_t));
    g_autoptr(GArray) pids = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(pid_t)), chosen, (guint)n_pids);
    g_auto(GStrv) names = read_event_sources(pids);
    return g_variant_ref_sink(g_variant_new_bytestring_array((const char *const *)names, -1));
}

char *tl_process_list_dup_answer(const char *mode)
{
    g_autoptr(GVariant) answer = g_str_equal(mode, PROCESSES)      ? read_processes()
                                 : g_str_has_prefix(mode, SOURCES) ? answer_sources(mode + strlen(SOURCES))
                                                                   : NULL;
    return answer != NULL ? g_variant_print(answer, FALSE) : NULL;
}
