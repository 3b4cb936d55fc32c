/* The program: one main window, which later launches hand their files to. */
#include "app/job.h"
#include "app/settings.h"
#include "app/shell/window.h"
#include "app/symbol-path.h"
#include "app/widgets/dialogs.h"

#include <glib-unix.h>
#include <locale.h>
#include <malloc.h>

#define IN_BUILD_FOLDER "/src/app/tracelark"

/* What GApplication makes of the argument "-", if that was given. */
static GFile *standard_input;

static void load_styles(void)
{
    g_auto(GStrv) names = g_resources_enumerate_children(TL_UI(""), G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    for (GStrv name = names; *name; name++) {
        if (g_str_has_suffix(*name, ".css")) {
            g_autofree char *path = g_strconcat(TL_UI(""), *name, NULL);
            g_autoptr(GtkCssProvider) provider = gtk_css_provider_new();
            gtk_css_provider_load_from_resource(provider, path);
            gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(provider),
                                                       GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
        }
    }
}

static gboolean signalled(gpointer application)
{
    g_application_quit(application);
    return G_SOURCE_CONTINUE;
}

static void start_up(GApplication *application)
{
    tl_settings_migrate();
    load_styles();
    tl_symbol_path_load();
    gtk_window_set_default_icon_name(TL_APP_ID);
    AdwStyleManager *styles = adw_style_manager_get_default();
    g_autoptr(GPropertyAction) style = g_property_action_new("style", styles, "color-scheme");
    g_action_map_add_action(G_ACTION_MAP(application), G_ACTION(style));
    g_settings_bind(tl_settings_get(), "color-scheme", styles, "color-scheme", G_SETTINGS_BIND_DEFAULT);
    g_unix_signal_add(SIGINT, signalled, application);
    g_unix_signal_add(SIGTERM, signalled, application);
    g_unix_signal_add(SIGHUP, signalled, application);
}

static TlWindow *find_main_window(GtkApplication *application)
{
    GList *link = gtk_application_get_windows(application);
    while (link && !TL_IS_WINDOW(link->data))
        link = link->next;
    return link ? link->data : NULL;
}

static void shut_down(GApplication *application)
{
    tl_job_finish_all();
    /* First, because it owns the windows that hold tabs. */
    if (find_main_window(GTK_APPLICATION(application)))
        gtk_window_destroy(GTK_WINDOW(find_main_window(GTK_APPLICATION(application))));
    for (GList *windows; (windows = gtk_application_get_windows(GTK_APPLICATION(application)));)
        gtk_window_destroy(windows->data);
    tl_job_finish_all();
    tl_settings_flush();
}

static TlWindow *present_window(GtkApplication *application)
{
    TlWindow *window = find_main_window(application);
    window = window ? window : tl_window_new(application);
    gtk_window_present(GTK_WINDOW(window));
    return window;
}

static void activate(GtkApplication *application)
{
    present_window(application);
}

static void open_files(GtkApplication *application, GFile **files, int n_files)
{
    TlWindow *window = present_window(application);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int i = 0; i < n_files; i++) {
        const char *path = standard_input && g_file_equal(files[i], standard_input) ? "-" : g_file_peek_path(files[i]);
        if (path) {
            g_strv_builder_add(builder, path);
        } else {
            g_autofree char *name = g_file_get_parse_name(files[i]);
            g_autofree char *message = g_strdup_printf(_("%s is not on this computer or on a mounted share."), name);
            tl_show_error(GTK_WIDGET(window), _("Cannot Open the Trace"), message);
        }
    }
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    tl_window_open_paths(window, (const char *const *)paths);
}

/* A folder of the build if the program runs from there, or else NULL. */
static char *dup_build_path(const char *folder)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (program == NULL || !g_str_has_suffix(program, IN_BUILD_FOLDER))
        return NULL;
    program[strlen(program) - strlen(IN_BUILD_FOLDER)] = '\0';
    return g_strconcat(program, "/", folder, NULL);
}

static int handle_options(GApplication *application, GVariantDict *options)
{
    if (g_variant_dict_contains(options, "version")) {
        g_print("tracelark %s\n", TL_VERSION);
        return EXIT_SUCCESS;
    }
    g_autofree char *built = dup_build_path("data");
    if (tl_settings_load(built != NULL ? built : TL_SCHEMADIR))
        return -1;
    g_printerr(_("Tracelark's settings schema is not installed. Run: glib-compile-schemas %s\n"), TL_SCHEMADIR);
    return EXIT_FAILURE;
}

static void set_up_language(void)
{
    setlocale(LC_ALL, "");
    /* Numbers are written as queries and files spell them, so that any can be copied into a box. */
    setlocale(LC_NUMERIC, "C");
    gtk_disable_setlocale();

    g_autofree char *built = dup_build_path("po");
    bindtextdomain(GETTEXT_PACKAGE, built != NULL ? built : TL_LOCALEDIR);
    bind_textdomain_codeset(GETTEXT_PACKAGE, "UTF-8");
    textdomain(GETTEXT_PACKAGE);
}

int main(int argc, char **argv)
{
    /* Left to itself, glibc raises this limit, and then keeps what each job's thread has freed: hundreds of MiB. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    set_up_language();
    g_set_application_name("Tracelark");

    GApplicationFlags flags = G_APPLICATION_HANDLES_OPEN;
    if (g_strv_contains((const char *const *)argv, "-")) {
        /* A running instance could not read our input. */
        flags |= G_APPLICATION_NON_UNIQUE;
        standard_input = g_file_new_for_commandline_arg("-");
    }
    g_autoptr(GApplication) application = G_APPLICATION(adw_application_new(TL_APP_ID, flags));
    g_application_set_option_context_parameter_string(application, _("[FILE…]"));
    g_application_set_option_context_summary(application, _("Opens the files as one trace, or lists a folder."));
    g_application_add_main_option(application, "version", 0, G_OPTION_FLAG_NONE, G_OPTION_ARG_NONE,
                                  _("Print the version"), NULL);
    g_signal_connect(application, "handle-local-options", G_CALLBACK(handle_options), NULL);
    g_signal_connect(application, "startup", G_CALLBACK(start_up), NULL);
    g_signal_connect(application, "shutdown", G_CALLBACK(shut_down), NULL);
    g_signal_connect(application, "activate", G_CALLBACK(activate), NULL);
    g_signal_connect(application, "open", G_CALLBACK(open_files), NULL);
    return g_application_run(application, argc, argv);
}
