#include "import/iis/machines.h"

#define NO_HOST G_MAXUINT32

guint tl_paths_count_common_folders(const char *first, const char *second)
{
    guint count = 0;
    for (; first != NULL && second != NULL && *first != '\0' && *first == *second; first++, second++)
        count += *first == '/';
    return count;
}

/* Whether `name` is `short_name` in any case, with or without a domain after it. */
static gboolean has_short_name(const char *name, const char *short_name)
{
    gsize length = strlen(short_name);
    return g_ascii_strncasecmp(name, short_name, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

/* An event log says web1.example.com where the other files say WEB1. */
static void unify_spellings(TlCatalog *catalog)
{
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *model = tl_catalog_get_source(catalog, i);
        for (guint32 k = 0; model->system == TL_SYSTEM_WINDOWS && model->machine != NULL && k < catalog->sources->len;
             k++) {
            TlSource *source = tl_catalog_get_source(catalog, k);
            if (source->system == TL_SYSTEM_WINDOWS && source->machine != NULL &&
                has_short_name(source->machine, model->machine))
                source->machine = model->machine;
        }
    }
}

/* The host of the logs that share the most folders with a file; NO_HOST if several are equally near. */
static guint32 find_nearest_logs(const TlCatalog *catalog, const TlSourceFile *files, const char *path)
{
    guint32 nearest = NO_HOST;
    guint most = 0;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        guint count = files[i].is_log ? 1 + tl_paths_count_common_folders(path, files[i].path) : 0;
        guint32 host = tl_catalog_get_source(catalog, i)->host;
        if (count > 0 && count >= most)
            nearest = count > most || host == nearest ? host : NO_HOST;
        most = MAX(most, count);
    }
    return nearest;
}

/* `groups` gives for each source the host of the logs that it belongs with. */
static void name_group(TlCatalog *catalog, const TlSourceFile *files, const guint32 *groups, guint32 group)
{
    g_autofree guint8 *is_named = g_new0(guint8, catalog->sources->len); /* by host */
    const char *name = NULL;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (groups[i] != group || source->machine == NULL)
            continue;
        if (name != NULL && !g_str_equal(name, source->machine))
            return;
        name = source->machine;
        is_named[source->host] = TRUE;
    }
    const TlSource *unnamed = NULL;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (groups[i] != group || files[i].is_log || is_named[source->host])
            continue;
        /* Only a recording with processors can tell that it is of another machine than the one before. */
        if (unnamed != NULL && unnamed->host != source->host && unnamed->n_cpus != 0 && source->n_cpus != 0)
            return;
        unnamed = unnamed == NULL || unnamed->n_cpus == 0 ? source : unnamed;
    }
    name = name == NULL && unnamed != NULL ? unnamed->name : name;
    for (guint32 i = 0; i < catalog->sources->len; i++)
        if (groups[i] == group)
            tl_catalog_get_source(catalog, i)->machine = name;
}

void tl_machines_name(TlCatalog *catalog, const TlSourceFile *files)
{
    unify_spellings(catalog);
    g_autofree guint32 *groups = g_new(guint32, catalog->sources->len);
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        groups[i] = files[i].is_log                       ? source->host
                    : source->system == TL_SYSTEM_WINDOWS ? find_nearest_logs(catalog, files, files[i].path)
                                                          : NO_HOST;
    }
    for (guint32 i = 0; i < catalog->sources->len; i++)
        if (groups[i] == i)
            name_group(catalog, files, groups, i);
}
