#include "collect/session/host.h"

#include "collect/session/registry.h"

#include <sys/stat.h>

#define PROGRAM "tracelark-cli"

gboolean tl_host_is_sandboxed(void)
{
    return g_strcmp0(g_getenv("FLATPAK_ID"), TL_APP_ID) == 0;
}

static GStrv dup_command(const char *const *words, const char *folder, int fd)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *directory = g_strconcat("--directory=", folder != NULL ? folder : g_get_home_dir(), NULL);
    g_autofree char *forward = fd >= 0 ? g_strdup_printf("--forward-fd=%d", fd) : NULL;
    g_strv_builder_add_many(command, "flatpak-spawn", "--host", directory, forward, NULL);
    g_strv_builder_addv(command, (const char **)words);
    return g_strv_builder_end(command);
}

GStrv tl_host_dup_serve_command(const char *mode, const char *folder, int fd)
{
    g_autofree char *serve = g_strconcat("--serve=", mode, NULL);
    return dup_command((const char *[]){PROGRAM, "start", serve, NULL}, folder, fd);
}

/* NULL if it fails. */
static char *dup_output(GStrv command)
{
    g_autofree char *output = NULL;
    int status;
    gboolean ran = g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                                &output, NULL, &status, NULL);
    return ran && g_spawn_check_wait_status(status, NULL) ? g_strchomp(g_steal_pointer(&output)) : NULL;
}

static char *run_on_host(const char *const *words)
{
    g_auto(GStrv) command = dup_command(words, NULL, -1);
    return dup_output(command);
}

/* The sandbox has a /tmp, a runtime folder and even a home of its own, under the same names as the host's. */
static gboolean is_shared(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return FALSE;
    g_autofree char *ours =
        g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)status.st_dev, (guint64)status.st_ino);
    g_autofree char *theirs = run_on_host((const char *[]){"stat", "-L", "-c", "%d:%i", folder, NULL});
    return g_strcmp0(ours, theirs) == 0;
}

static gboolean fail_for_permission(GError **error)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                _("A Flatpak cannot record from inside its sandbox. Install tracelark-cli %s on this computer, and "
                  "record with that in a terminal.\n\nTo record from this window, also run the following command, "
                  "and start Tracelark again. It lets Tracelark run any program outside the sandbox.\n\n%s"),
                TL_VERSION, TL_HOST_OVERRIDE);
    return FALSE;
}

gboolean tl_host_check(GError **error)
{
    g_autofree char *version = run_on_host((const char *[]){PROGRAM, "--version", NULL});
    if (version == NULL) {
        g_autofree char *allowed = run_on_host((const char *[]){"true", NULL});
        if (allowed == NULL)
            return fail_for_permission(error);
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                    _("Recording needs tracelark-cli %s outside the Flatpak, and this computer has none. Install the "
                      "package tracelark-cli, or build it from Tracelark's source with -Dgui=false."),
                    TL_VERSION);
        return FALSE;
    }
    /* What the two send each other is private, and may change with any version. */
    if (!g_str_equal(version, PROGRAM " " TL_VERSION)) {
        g_autofree char *valid = g_utf8_make_valid(version, -1);
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                    _("Recording needs tracelark-cli %s outside the Flatpak, but this computer has %s. Update the "
                      "older of the two."),
                    TL_VERSION, valid);
        return FALSE;
    }
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    g_autofree char *sessions = g_build_filename(g_get_user_runtime_dir(), "tracelark", NULL);
    return registry != NULL && (is_shared(sessions) || fail_for_permission(error));
}

gboolean tl_host_check_output(const char *path, GError **error)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL), *folder = g_path_get_dirname(whole);
    if (is_shared(folder))
        return TRUE;
    g_autofree char *shown = g_filename_display_name(folder);
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                _("%s is not a folder that the Flatpak shares with this computer. Put the data file in your home "
                  "folder, which this command shares:\n\n%s"),
                shown, TL_HOST_OVERRIDE);
    return FALSE;
}

GVariant *tl_host_ask(const char *mode, const GVariantType *type, GError **error)
{
    if (!tl_host_check(error))
        return NULL;
    g_auto(GStrv) command = tl_host_dup_serve_command(mode, NULL, -1);
    g_autofree char *text = dup_output(command);
    GVariant *answer = text != NULL ? g_variant_parse(type, text, NULL, NULL, NULL) : NULL;
    if (answer == NULL)
        tl_fail(error, TL_ERROR_IO, _("The tracelark-cli outside the Flatpak gave no answer"));
    return answer;
}
