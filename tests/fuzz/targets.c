#include "targets.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *name;
    TlFuzzFunc func;
} targets[] = {
    {"etl", tl_fuzz_etl},         {"xpress", tl_fuzz_xpress},     {"nettrace", tl_fuzz_nettrace},
    {"perf", tl_fuzz_perf},       {"payload", tl_fuzz_payload},   {"manifest", tl_fuzz_manifest},
    {"tmf", tl_fuzz_tmf},         {"query", tl_fuzz_query},       {"archive", tl_fuzz_archive},
    {"pdb", tl_fuzz_pdb},         {"helper", tl_fuzz_helper},     {"control", tl_fuzz_control},
    {"profile", tl_fuzz_profile}, {"patterns", tl_fuzz_patterns}, {"container", tl_fuzz_container},
    {"w3c", tl_fuzz_w3c},         {"freb", tl_fuzz_freb},         {"perfmon", tl_fuzz_perfmon},
    {"gcdump", tl_fuzz_gcdump},   {"evtx", tl_fuzz_evtx},
};

static char *scratch;

TlFuzzFunc tl_fuzz_find(const char *name)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (guint i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(targets[i].name, name) == 0)
            return targets[i].func;
    return NULL;
}

void tl_fuzz_print_names(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(targets); i++)
        g_print("%s\n", targets[i].name);
}

static void remove_scratch(void)
{
    g_unlink(scratch);
}

const char *tl_fuzz_get_scratch(void)
{
    if (scratch == NULL) {
        g_close(g_file_open_tmp("tracelark-fuzz-XXXXXX", &scratch, NULL), NULL);
        atexit(remove_scratch);
    }
    g_assert_no_errno(truncate(scratch, 0));
    return scratch;
}
