#include "collect/profile/profile.h"

#include "base/files.h"
#include "base/text-files/key-file.h"
#include "base/text-files/text-file.h"
#include "base/timestamp.h"
#include "collect/kernel/kernel-source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESOURCE_FOLDER "/org/tracelark/Tracelark/profiles/"
#define MAX_PROFILE_BYTES (64 << 10)
#define MIN_SAMPLE_MS (1000.0 / TL_KERNEL_MAX_SAMPLE_HZ)
#define MAX_SAMPLE_MS 1000
#define MAIN "Profile"
#define PROVIDERS "Providers"
#define RULES "StopOn"

void tl_profiles_register_resource(void);

static const char *const builtin_names[] = {"default", TL_PROFILE_EVENTS, "full", "web", "gc",
                                            "io",      "allocations",     "heap", NULL};
static const char *const group_names[] = {MAIN, PROVIDERS, RULES, NULL};
static const char *const translated_keys[] = {"Name", "Description", NULL};
static const char *const plain_keys[] = {"Base",  "SampleMSec",      "Switches", "ThreadTime", "Sockets",
                                         "IO",    "TaskEventBudget", "Duration", "CircularMB", "MaxMB",
                                         "After", "HeapSnapshots",   NULL};

const char *const *tl_profile_get_builtin_names(void)
{
    return builtin_names;
}

const char *tl_profile_get_resource(const char *name)
{
    static gsize registered;
    if (g_once_init_enter(&registered)) {
        tl_profiles_register_resource();
        g_once_init_leave(&registered, 1);
    }
    g_autofree char *path = g_strconcat(RESOURCE_FOLDER, name, NULL);
    g_autoptr(GBytes) bytes = g_resources_lookup_data(path, 0, NULL);
    return bytes != NULL ? g_bytes_get_data(bytes, NULL) : NULL;
}

void tl_profile_free(TlProfile *profile)
{
    g_free(profile->name);
    g_free(profile->plain_name);
    g_free(profile->description);
    g_strfreev(profile->providers);
    g_strfreev(profile->limits.stop_on);
    g_free(profile);
}

/* The entry of `names` that equals `word` in any letter case, or NULL. */
static const char *find_name(const char *const *names, const char *word)
{
    while (*names != NULL && g_ascii_strcasecmp(*names, word) != 0)
        names++;
    return *names;
}

/* Windows reads an INI file's groups and keys in any letter case, and takes ; for a comment. GKeyFile does neither, so
 * the lines are put in its spelling first. */
static char *dup_key_file_text(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    gboolean in_main = FALSE;
    for (char **line = lines; *line != NULL; line++) {
        char *start = g_strchug(*line);
        gboolean is_group = *start == '[';
        if (*start == ';')
            *start = '#';
        start += is_group;
        g_autofree char *word = g_strndup(start, strcspn(start, is_group ? "]" : " \t=["));
        const char *known = is_group ? find_name(group_names, word) : NULL;
        if (is_group)
            in_main = g_strcmp0(known, MAIN) == 0;
        else if (in_main && (known = find_name(plain_keys, word)) == NULL)
            known = find_name(translated_keys, word);
        if (known != NULL)
            memcpy(start, known, strlen(word));
    }
    return g_strjoinv("\n", lines);
}

static gboolean is_main_key(const char *key)
{
    g_autofree char *untranslated = g_strndup(key, strcspn(key, "["));
    return g_strv_contains(plain_keys, key) || g_strv_contains(translated_keys, untranslated) ||
           g_str_has_prefix(key, "X-");
}

static gboolean check_group(GKeyFile *file, const char *group, GError **error)
{
    if (!g_strv_contains(group_names, group))
        return tl_fail(error, TL_ERROR_FORMAT, _("[%s] is not a group of profiles"), group);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **key = keys; *key != NULL; key++) {
        if (g_str_equal(group, MAIN) && !is_main_key(*key))
            return tl_fail(error, TL_ERROR_FORMAT, _("“%s” is not a key of profiles"), *key);
        if (!g_hash_table_add(seen, *key))
            return tl_fail(error, TL_ERROR_FORMAT, _("[%s] has the key “%s” twice"), group, *key);
    }
    return TRUE;
}

/* A slip of the pen must not pass as a recording that lacks something. What begins with X- is the vendor's own. */
static gboolean check_keys(GKeyFile *file, GError **error)
{
    if (!g_key_file_has_group(file, MAIN))
        return tl_fail(error, TL_ERROR_FORMAT, _("it has no [Profile] group"));
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group != NULL; group++)
        if (!g_str_has_prefix(*group, "X-") && !check_group(file, *group, error))
            return FALSE;
    return TRUE;
}

static char *dup_unquoted(const char *text)
{
    gsize length = strlen(text);
    return length >= 2 && text[0] == '"' && text[length - 1] == '"' ? g_strndup(text + 1, length - 2) : g_strdup(text);
}

/* A number or a word, without a comment after it or quotes around it. NULL if the key is absent. */
static char *dup_setting(GKeyFile *file, const char *key)
{
    g_autofree char *text = g_key_file_get_value(file, MAIN, key, NULL);
    if (text == NULL)
        return NULL;
    text[strcspn(text, ";#")] = '\0';
    return dup_unquoted(g_strstrip(text));
}

/* These leave the value as it is if the key is absent. */
static gboolean read_sample_interval(GKeyFile *file, gint64 *interval, GError **error)
{
    g_autofree char *text = dup_setting(file, "SampleMSec");
    if (text == NULL)
        return TRUE;
    char *end;
    double ms = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !(ms == 0 || (ms >= MIN_SAMPLE_MS && ms <= MAX_SAMPLE_MS)))
        return tl_fail(error, TL_ERROR_FORMAT, _("SampleMSec takes 0, or a number from 0.05 to 1000"));
    *interval = (gint64)(ms * TL_NS_PER_MS + 0.5);
    return TRUE;
}

static gboolean read_flag(GKeyFile *file, const char *key, gboolean *value, GError **error)
{
    g_autofree char *text = dup_setting(file, key);
    if (text == NULL)
        return TRUE;
    *value = find_name((const char *[]){"true", "yes", "on", "1", NULL}, text) != NULL;
    return *value || find_name((const char *[]){"false", "no", "off", "0", NULL}, text) != NULL ||
           tl_fail(error, TL_ERROR_FORMAT, _("%s takes true or false"), key);
}

static gboolean read_task_event_budget(GKeyFile *file, guint *budget, GError **error)
{
    g_autofree char *text = dup_setting(file, "TaskEventBudget");
    guint64 number = *budget;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32, &number, NULL))
        return tl_fail(error, TL_ERROR_FORMAT, _("TaskEventBudget takes a whole number, or 0 for no limit"));
    *budget = (guint)number;
    return TRUE;
}

static gboolean read_switches(GKeyFile *file, TlProfile *profile, GError **error)
{
    if (!read_flag(file, "Switches", &profile->switches, error))
        return FALSE;
    profile->thread_time &= profile->switches;
    if (!read_flag(file, "ThreadTime", &profile->thread_time, error))
        return FALSE;
    profile->switches |= profile->thread_time;
    return TRUE;
}

static gboolean read_limits(GKeyFile *file, TlLimits *limits, GError **error)
{
    g_autofree char *duration = dup_setting(file, "Duration"), *after = dup_setting(file, "After");
    g_autofree char *circular_mb = dup_setting(file, "CircularMB"), *max_mb = dup_setting(file, "MaxMB");
    return tl_limit_parse_seconds("Duration", duration, FALSE, &limits->duration, error) &&
           tl_limit_parse_seconds("After", after, TRUE, &limits->after, error) &&
           tl_limit_parse_count("CircularMB", circular_mb, TL_MAX_MB, &limits->circular_mb, error) &&
           tl_limit_parse_count("MaxMB", max_mb, TL_MAX_MB, &limits->max_mb, error);
}

/* Values are as typed, since regular expressions are full of backslashes; but in a provider, \n is a line break. */
static void append_values(GKeyFile *file, const char *group, GStrv *list)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (*list != NULL)
        g_strv_builder_addv(builder, (const char **)*list);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (guint i = 0; keys != NULL && keys[i] != NULL; i++) {
        g_autofree char *raw = g_key_file_get_value(file, group, keys[i], NULL);
        gboolean is_provider = g_str_equal(group, PROVIDERS);
        g_autofree char *bare = is_provider ? tl_provider_text_dup_without_comment(raw) : g_strstrip(g_strdup(raw));
        g_autofree char *unquoted = dup_unquoted(bare);
        g_autoptr(GString) value = g_string_new(unquoted);
        if (is_provider)
            g_string_replace(value, "\\n", "\n", 0);
        g_strv_builder_add(builder, value->str);
    }
    g_strfreev(*list);
    *list = g_strv_builder_end(builder);
}

static gboolean read_settings(GKeyFile *file, TlProfile *profile, GError **error)
{
    TlLimits *limits = &profile->limits;
    if (!read_sample_interval(file, &profile->sample_interval, error) || !read_switches(file, profile, error) ||
        !read_flag(file, "Sockets", &profile->sockets, error) || !read_flag(file, "IO", &profile->io, error) ||
        !read_flag(file, "HeapSnapshots", &profile->heap_snapshots, error) ||
        !read_task_event_budget(file, &profile->task_event_budget, error) || !read_limits(file, limits, error))
        return FALSE;
    append_values(file, PROVIDERS, &profile->providers);
    append_values(file, RULES, &limits->stop_on);

    g_autoptr(GPtrArray) specs = tl_provider_list_new();
    for (char **text = profile->providers; *text != NULL; text++)
        if (!tl_provider_list_parse(specs, *text, error))
            return FALSE;
    return tl_limits_check(limits, error);
}

static TlProfile *load_base(GKeyFile *file, GError **error)
{
    g_autofree char *base = dup_setting(file, "Base");
    if (base == NULL)
        return g_memdup2(&(TlProfile){.limits.after = -1}, sizeof(TlProfile));
    if (find_name(builtin_names, base) != NULL)
        return tl_profile_load(base, error);
    tl_fail(error, TL_ERROR_FORMAT, _("Base is default, events, full, web, gc, io, allocations or heap, not “%s”"),
            base);
    return NULL;
}

static char *dup_translated(GKeyFile *file, const char *key)
{
    for (const char *const *language = g_get_language_names(); *language != NULL; language++) {
        g_autofree char *translated_key = g_strdup_printf("%s[%s]", key, *language);
        char *text = tl_key_file_dup_text(file, MAIN, translated_key);
        if (text != NULL)
            return text;
    }
    return tl_key_file_dup_text(file, MAIN, key);
}

static void read_names(GKeyFile *file, TlProfile *profile, const char *shown_name)
{
    g_free(profile->name);
    g_free(profile->plain_name);
    g_free(profile->description);
    profile->plain_name = tl_key_file_dup_text(file, MAIN, "Name");
    profile->name = dup_translated(file, "Name");
    profile->description = dup_translated(file, "Description");
    if (profile->plain_name == NULL)
        profile->plain_name = g_filename_display_basename(shown_name);
    if (profile->name == NULL)
        profile->name = g_strdup(profile->plain_name);
    if (profile->description == NULL)
        profile->description = g_strdup("");
}

TlProfile *tl_profile_parse(const char *text, gsize size, const char *shown_name, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) fault = NULL;
    g_autoptr(TlProfile) profile = NULL;
    g_autofree char *utf8 = tl_text_file_to_utf8((const guint8 *)text, size, &fault);
    g_autofree char *lines = utf8 != NULL ? dup_key_file_text(utf8) : NULL;
    if (lines != NULL && g_key_file_load_from_data(file, lines, strlen(lines), G_KEY_FILE_KEEP_TRANSLATIONS, &fault) &&
        check_keys(file, &fault))
        profile = load_base(file, &fault);
    if (profile == NULL || !read_settings(file, profile, &fault)) {
        tl_fail(error, TL_ERROR_FORMAT, _("%s is not a valid profile: %s"), shown_name, fault->message);
        return NULL;
    }
    read_names(file, profile, shown_name);
    return g_steal_pointer(&profile);
}

static TlProfile *read_file(int fd, const char *path, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        tl_fail(error, TL_ERROR_IO, _("%s is not a regular file"), path);
        return NULL;
    }
    if (status.st_size > MAX_PROFILE_BYTES) {
        tl_fail(error, TL_ERROR_FORMAT, _("%s is too large to be a profile"), path);
        return NULL;
    }
    g_autofree char *text = g_malloc0((gsize)status.st_size + 1);
    if (tl_file_read_at(fd, text, (gsize)status.st_size, 0))
        return tl_profile_parse(text, (gsize)status.st_size, path, error);
    tl_fail_errno(error, _("Cannot open %s"), path);
    return NULL;
}

static TlProfile *load_file(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        if (strpbrk(path, "/.") == NULL)
            tl_fail(error, TL_ERROR_USAGE,
                    _("The profile is default, events, full, web, gc, io, allocations, heap or a file, not “%s”"),
                    path);
        else
            tl_fail_errno(error, _("Cannot open %s"), path);
        return NULL;
    }
    TlProfile *profile = read_file(fd, path, error);
    close(fd);
    return profile;
}

TlProfile *tl_profile_load(const char *name_or_path, GError **error)
{
    const char *name = name_or_path != NULL ? find_name(builtin_names, name_or_path) : builtin_names[0];
    if (name == NULL)
        return load_file(name_or_path, error);
    g_autofree char *file_name = g_strconcat(name, ".tlprofile", NULL);
    const char *text = tl_profile_get_resource(file_name);
    TlProfile *profile = tl_profile_parse(text, strlen(text), name, error);
    if (profile != NULL)
        profile->n_builtin = g_strv_length(profile->providers);
    return profile;
}
