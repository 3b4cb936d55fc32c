#include "targets.h"

#include "collect/helper/protocol.h"

static void check_name(const char *name)
{
    gsize length = strnlen(name, TL_HELPER_NAME_SIZE);
    g_assert_cmpuint(length, <, TL_HELPER_NAME_SIZE);
    for (gsize i = 0; i < length; i++)
        g_assert_true(g_ascii_isalnum(name[i]) || name[i] == '_' || name[i] == '-');
}

void tl_fuzz_helper(const guint8 *data, gsize size)
{
    for (guint n_fds = 0; n_fds < 3; n_fds++) {
        TlHelperRequest request;
        if (tl_helper_parse_request(data, size, n_fds, &request) != 0)
            continue;
        g_assert_cmpuint(request.operation, <, TL_N_HELPER_OPERATIONS);
        g_assert_cmpuint(request.event.kind, <, TL_N_PERF_EVENT_KINDS);
        g_assert_cmpuint(n_fds, <=, request.event.tid == -1);
        check_name(request.system);
        check_name(request.name);
    }
}
