#include "app/collect/form.h"

#include "app/collect/provider-browser.h"
#include "app/collect/target-chooser.h"
#include "app/job.h"
#include "app/paths.h"
#include "app/settings.h"
#include "app/view.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/masking-choice.h"
#include "collect/profile/provider.h"
#include "collect/rules/rule.h"

#include <math.h>

#define MAX_NUMBER 1e9

typedef struct {
    char *key; /* a built-in name, or a path */
    TlProfile *profile;
} Choice;

struct _TlCollectForm {
    AdwBin parent;
    GtkBox *left;
    TlTargetChooser *target;
    GtkWidget *masking;
    GtkDropDown *profile;
    GtkStringList *profile_names;
    GtkLabel *description;
    GtkEntry *providers;
    GtkEntry *file;
    GtkEntry *circular;
    GtkEntry *duration;
    GtkEntry *rule;

    GPtrArray *choices;  /* Choice, as in `profile_names` */
    char *offered_file;  /* the text that was last put in `file` unasked */
    char *replaces_file; /* the path that the file chooser has asked about */
};

G_DEFINE_FINAL_TYPE(TlCollectForm, tl_collect_form, ADW_TYPE_BIN)

static const char *get_text(GtkEntry *entry)
{
    return gtk_editable_get_text(GTK_EDITABLE(entry));
}

static void set_text(GtkEntry *entry, const char *text)
{
    gtk_editable_set_text(GTK_EDITABLE(entry), text ? text : "");
    gtk_editable_set_position(GTK_EDITABLE(entry), -1);
}

static void free_choice(gpointer data)
{
    Choice *choice = data;
    g_free(choice->key);
    tl_profile_free(choice->profile);
    g_free(choice);
}

static const Choice *get_choice(TlCollectForm *self)
{
    return self->choices->pdata[MIN(gtk_drop_down_get_selected(self->profile), self->choices->len - 1)];
}

/* Takes `profile`, and returns its place. */
static guint add_choice(TlCollectForm *self, const char *key, TlProfile *profile)
{
    Choice *choice = g_new(Choice, 1);
    *choice = (Choice){g_strdup(key), profile};
    g_ptr_array_add(self->choices, choice);
    g_autofree char *file = g_filename_display_basename(key);
    g_autofree char *name =
        g_path_is_absolute(key) ? g_strdup_printf(_("%s (%s)"), profile->name, file) : g_strdup(profile->name);
    gtk_string_list_append(self->profile_names, name);
    return self->choices->len - 1;
}

/* An empty box leaves a limit to the profile, so its placeholder says what that comes to. `value` may be NULL. */
static void show_limit(GtkEntry *entry, const char *value, const char *none, gboolean fills)
{
    if (!*get_text(entry) || g_strcmp0(get_text(entry), gtk_entry_get_placeholder_text(entry)) == 0)
        set_text(entry, fills ? value : NULL);
    gtk_entry_set_placeholder_text(entry, value ? value : none);
}

/* A stop rule makes a file circular even if no size is given. */
static void explain_no_size(TlCollectForm *self)
{
    const TlLimits *limits = &get_choice(self)->profile->limits;
    gboolean has_rule = *get_text(self->rule) || (limits->stop_on && limits->stop_on[0]);
    g_autofree char *size = g_strdup_printf(_("%d, for the rule"), TL_DEFAULT_CIRCULAR_MB);
    if (limits->circular_mb == 0)
        gtk_entry_set_placeholder_text(self->circular, has_rule && limits->max_mb == 0 ? size : _("Not circular"));
}

static void profile_changed(TlCollectForm *self)
{
    const Choice *choice = get_choice(self);
    const TlProfile *profile = choice->profile;
    g_autoptr(GString) text = g_string_new(profile->description);
    if (g_path_is_absolute(choice->key) && profile->providers[0]) {
        g_autofree char *providers = g_strjoinv(", ", profile->providers);
        g_string_append(text, text->len > 0 ? "\n" : "");
        g_string_append_printf(text, _("Providers: %s"), providers);
    }
    gtk_label_set_text(self->description, text->str);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->description), text->str);

    const TlLimits *limits = &profile->limits;
    guint n_rules = limits->stop_on ? g_strv_length(limits->stop_on) : 0;
    g_autofree char *circular = limits->circular_mb > 0 ? g_strdup_printf("%u", limits->circular_mb) : NULL;
    g_autofree char *duration = limits->duration > 0 ? g_strdup_printf("%.10g", limits->duration) : NULL;
    g_autofree char *rules = n_rules > 0 ? g_strjoinv(_(" or "), limits->stop_on) : NULL;
    show_limit(self->circular, circular, NULL, TRUE);
    show_limit(self->duration, duration, _("None"), TRUE);
    show_limit(self->rule, rules, _("None"), n_rules == 1);
    explain_no_size(self);
}

static gpointer load_profile(gpointer path, const TlTask *task, GError **error)
{
    return tl_profile_load(path, error);
}

static void profile_loaded(gpointer owner, gpointer result, gpointer path)
{
    TlCollectForm *self = owner;
    GtkEntry *limits[] = {self->circular, self->duration, self->rule};
    for (guint i = 0; i < G_N_ELEMENTS(limits); i++)
        set_text(limits[i], NULL);
    for (guint i = self->choices->len; i-- > 0;) {
        if (g_str_equal(((Choice *)self->choices->pdata[i])->key, path)) {
            gtk_drop_down_set_selected(self->profile, 0);
            gtk_string_list_remove(self->profile_names, i);
            g_ptr_array_remove_index(self->choices, i);
        }
    }
    gtk_drop_down_set_selected(self->profile, add_choice(self, path, result));
}

static void profile_failed(gpointer owner, const GError *error, gpointer path)
{
    tl_show_error(owner, _("Cannot Read the Profile"), error->message);
}

static const TlJobKind profile_job = {load_profile, profile_loaded, profile_failed, g_free,
                                      (GDestroyNotify)tl_profile_free};

void tl_collect_form_load_profile(TlCollectForm *self, const char *path)
{
    tl_job_start(self, &profile_job, NULL, g_canonicalize_filename(path, NULL));
}

/* The folder of the last collection, or else the one that the sidebar shows. */
static char *dup_usual_folder(void)
{
    g_autofree char *last = tl_settings_dup_path("collect-folder");
    g_autofree char *listed = tl_settings_dup_path("sidebar-folder");
    return g_strdup(*last ? last : *listed ? listed : g_get_home_dir());
}

static void renew_file_name(TlCollectForm *self)
{
    if (*get_text(self->file) && g_strcmp0(get_text(self->file), self->offered_file) != 0)
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *name = g_date_time_format(now, "trace-%Y%m%d-%H%M%S.tlark"), *folder = dup_usual_folder();
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_free(self->offered_file);
    self->offered_file = tl_path_dup_display(path);
    set_text(self->file, self->offered_file);
}

void tl_collect_form_prepare(TlCollectForm *self, gboolean for_command)
{
    renew_file_name(self);
    tl_target_chooser_prepare(self->target, for_command);
}

static gboolean read_number(GtkEntry *entry, const char *complaint, double least, double *number, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(get_text(entry)));
    char *end;
    *number = g_strtod(text, &end);
    return !*text || (!*end && *number >= least && *number <= MAX_NUMBER) ||
           tl_fail(error, TL_ERROR_USAGE, "%s", complaint);
}

static GStrv dup_list(GtkEntry *entry)
{
    g_autofree char *text = g_strstrip(g_strdup(get_text(entry)));
    return *text ? g_strdupv((char *[]){text, NULL}) : NULL;
}

static gboolean read_file(TlCollectForm *self, TlCollectOptions *options, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(get_text(self->file)));
    if (!*text || g_str_has_suffix(text, "/"))
        return tl_fail(error, TL_ERROR_USAGE, _("Give the data file a name."));
    g_autofree char *folder = dup_usual_folder(), *path = tl_path_dup_typed(text, folder);
    options->output = g_strconcat(path, g_str_has_suffix(path, ".tlark") ? "" : ".tlark", NULL);
    options->overwrite = g_strcmp0(options->output, self->replaces_file) == 0;
    return TRUE;
}

/* Returns the box that has a slip, if any has. */
static GtkEntry *read_boxes(TlCollectForm *self, TlCollectOptions *options, GError **error)
{
    g_autoptr(GPtrArray) providers = tl_provider_list_new();
    options->providers = dup_list(self->providers);
    if (options->providers && !tl_provider_list_parse(providers, options->providers[0], error))
        return self->providers;
    if (!read_file(self, options, error))
        return self->file;
    double megabytes;
    if (!read_number(self->circular, _("Circular Size takes a number of megabytes, such as 500."), 1, &megabytes,
                     error))
        return self->circular;
    options->limits.circular_mb = (guint)lround(megabytes);
    if (!read_number(self->duration, _("Time Limit takes a number of seconds, such as 30."), 0.001,
                     &options->limits.duration, error))
        return self->duration;
    options->limits.stop_on = dup_list(self->rule);
    g_autoptr(TlRule) rule = options->limits.stop_on ? tl_rule_parse(options->limits.stop_on[0], error) : NULL;
    return options->limits.stop_on && !rule ? self->rule : NULL;
}

static void remember(TlCollectForm *self, const TlCollectOptions *options)
{
    g_autofree char *folder = g_path_get_dirname(options->output);
    tl_settings_set_path("collect-folder", folder);
    g_settings_set_string(tl_settings_get(), "collect-providers", get_text(self->providers));
    if (!g_path_is_absolute(options->profile))
        g_settings_set_string(tl_settings_get(), "collect-profile", options->profile);
    g_clear_pointer(&self->replaces_file, g_free);
}

TlCollectOptions *tl_collect_form_read(TlCollectForm *self, GError **error)
{
    g_autoptr(TlCollectOptions) options = tl_collect_options_new();
    options->profile = g_strdup(get_choice(self)->key);
    options->masking = tl_masking_choice_get(self->masking);
    if (!tl_target_chooser_apply(self->target, options, error))
        return NULL;
    GtkEntry *slip = read_boxes(self, options, error);
    if (slip) {
        gtk_widget_add_css_class(GTK_WIDGET(slip), "error");
        gtk_widget_grab_focus(GTK_WIDGET(slip));
        return NULL;
    }
    remember(self, options);
    return g_steal_pointer(&options);
}

static void profile_chosen(GtkWidget *widget, const char *const *paths)
{
    tl_collect_form_load_profile(TL_COLLECT_FORM(widget), paths[0]);
}

static void choose_profile(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_choose_files(widget, _("Open a Profile"), NULL, _("Profiles"), (const char *const[]){"*.tlprofile", NULL},
                    profile_chosen);
}

static void file_chosen(GtkWidget *widget, const char *const *paths)
{
    TlCollectForm *self = TL_COLLECT_FORM(widget);
    g_autofree char *shown = tl_path_dup_display(paths[0]);
    g_free(self->replaces_file);
    self->replaces_file = g_strdup(paths[0]);
    set_text(self->file, shown);
}

static void choose_file(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_autofree char *name = g_path_get_basename(get_text(TL_COLLECT_FORM(widget)->file));
    tl_choose_save_path(widget, _("Data File"), name, file_chosen);
}

static void browse(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlCollectForm *self = TL_COLLECT_FORM(widget);
    g_autoptr(GArray) pids = tl_target_chooser_dup_pids(self->target);
    tl_provider_browser_show(GTK_EDITABLE(self->providers), pids);
}

static void use_rule(GtkWidget *widget, const char *action, GVariant *rule)
{
    set_text(TL_COLLECT_FORM(widget)->rule, g_variant_get_string(rule, NULL));
}

static void tl_collect_form_finalize(GObject *object)
{
    TlCollectForm *self = TL_COLLECT_FORM(object);
    g_ptr_array_unref(self->choices);
    g_free(self->offered_file);
    g_free(self->replaces_file);
    G_OBJECT_CLASS(tl_collect_form_parent_class)->finalize(object);
}

static void tl_collect_form_class_init(TlCollectFormClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_collect_form_finalize;
    g_type_ensure(TL_TYPE_TARGET_CHOOSER);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("collect-form.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, left);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, target);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, profile);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, profile_names);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, description);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, providers);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, file);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, circular);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, duration);
    gtk_widget_class_bind_template_child(widget_class, TlCollectForm, rule);
    gtk_widget_class_install_action(widget_class, "form.choose-profile", NULL, choose_profile);
    gtk_widget_class_install_action(widget_class, "form.choose-file", NULL, choose_file);
    gtk_widget_class_install_action(widget_class, "form.browse", NULL, browse);
    gtk_widget_class_install_action(widget_class, "form.use-rule", "s", use_rule);
}

static void clear_slip(GtkWidget *entry)
{
    gtk_widget_remove_css_class(entry, "error");
}

static void tl_collect_form_init(TlCollectForm *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->masking = tl_masking_choice_new();
    gtk_box_append(self->left, self->masking);
    self->choices = g_ptr_array_new_with_free_func(free_choice);
    g_autofree char *last = g_settings_get_string(tl_settings_get(), "collect-profile");
    g_autofree char *providers = g_settings_get_string(tl_settings_get(), "collect-providers");
    for (const char *const *name = tl_profile_get_builtin_names(); *name; name++) {
        guint place = add_choice(self, *name, tl_profile_load(*name, NULL));
        if (g_strcmp0(*name, last) == 0)
            gtk_drop_down_set_selected(self->profile, place);
    }
    set_text(self->providers, providers);
    profile_changed(self);
    g_signal_connect_object(self->profile, "notify::selected", G_CALLBACK(profile_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->rule, "changed", G_CALLBACK(explain_no_size), self, G_CONNECT_SWAPPED);
    GtkEntry *entries[] = {self->providers, self->file, self->circular, self->duration, self->rule};
    for (guint i = 0; i < G_N_ELEMENTS(entries); i++)
        g_signal_connect(entries[i], "changed", G_CALLBACK(clear_slip), NULL);
}
