#include "query/events/extensions.h"

static const TlComputedColumn *const no_columns[] = {NULL};
static const TlQueryExtensions no_extensions = {no_columns, NULL};
static const TlQueryExtensions *current = &no_extensions;

void tl_query_set_extensions(const TlQueryExtensions *extensions)
{
    current = extensions;
}

const TlQueryExtensions *tl_query_get_extensions(void)
{
    return current;
}

char *tl_query_dup_activity_key(TlTrace *trace, guint64 position, const TlTask *task, GError **error)
{
    if (current->activities != NULL)
        return current->activities->dup_key(trace, position, task, error);
    tl_fail(error, TL_ERROR_UNSUPPORTED, _("This program does not follow activities"));
    return NULL;
}
