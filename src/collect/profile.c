#include "collect/profile.h"

#include "base/timestamp.h"
#include "collect/kernel/kernel-source.h"
#include "collect/rule.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESOURCE_FOLDER "/org/tracelark/Tracelark/profiles/"
#define MAX_PROFILE_BYTES (64 << 10)
#define MAIN "Profile"
#define PROVIDERS "Providers"
#define RULES "StopOn"

void tl_profiles_register_resource(void);

static const char *const builtin_names[] = {"default", "events", "full", "web", "gc", NULL};
static const char *const main_keys[] = {"Name",     "Description", "Base",  "SampleMSec", "Switches", "ThreadTime",
                                        "Duration", "CircularMB",  "MaxMB", "After",      NULL};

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

gboolean tl_limits_check(const TlLimits *limits, GError **error)
{
    if (!(limits->duration >= 0 && limits->duration <= TL_MAX_SECONDS && limits->after <= TL_MAX_SECONDS))
        return tl_fail(error, TL_ERROR_USAGE, _("A time limit is out of range"));
    if (limits->circular_mb > TL_MAX_MB || limits->max_mb > TL_MAX_MB)
        return tl_fail(error, TL_ERROR_USAGE, _("A size limit is out of range"));
    if (limits->circular_mb != 0 && limits->max_mb != 0)
        return tl_fail(error, TL_ERROR_USAGE, _("A collection either is circular or stops at a size, not both"));
    for (guint i = 0; limits->stop_on != NULL && limits->stop_on[i] != NULL; i++) {
        g_autoptr(TlRule) rule = tl_rule_parse(limits->stop_on[i], error);
        if (rule == NULL)
            return FALSE;
    }
    return TRUE;
}

void tl_profile_free(TlProfile *profile)
{
    g_free(profile->name);
    g_free(profile->description);
    g_strfreev(profile->providers);
    g_strfreev(profile->limits.stop_on);
    g_free(profile);
}

/* A slip of the pen must not pass as a recording that lacks something. X- keys are the vendor's own. */
static gboolean check_keys(GKeyFile *file, GError **error)
{
    if (!g_key_file_has_group(file, MAIN))
        return tl_fail(error, TL_ERROR_FORMAT, _("it has no [Profile] group"));
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group != NULL; group++)
        if (!g_strv_contains((const char *[]){MAIN, PROVIDERS, RULES, NULL}, *group) && !g_str_has_prefix(*group, "X-"))
            return tl_fail(error, TL_ERROR_FORMAT, _("[%s] is not a group of profiles"), *group);
    g_auto(GStrv) keys = g_key_file_get_keys(file, MAIN, NULL, NULL);
    for (char **key = keys; *key != NULL; key++) {
        (*key)[strcspn(*key, "[")] = '\0';
        if (!g_strv_contains(main_keys, *key) && !g_str_has_prefix(*key, "X-"))
            return tl_fail(error, TL_ERROR_FORMAT, _("“%s” is not a key of profiles"), *key);
    }
    return TRUE;
}

/* These leave the value as it is if the key is absent. */
static gboolean read_number(GKeyFile *file, const char *key, double max, double *value, GError **error)
{
    if (!g_key_file_has_key(file, MAIN, key, NULL))
        return TRUE;
    g_autoptr(GError) fault = NULL;
    *value = g_key_file_get_double(file, MAIN, key, &fault);
    return (fault == NULL && *value >= 0 && *value <= max) ||
           tl_fail(error, TL_ERROR_FORMAT, _("%s takes a number from 0 to %.0f"), key, max);
}

static gboolean read_flag(GKeyFile *file, const char *key, gboolean *value, GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (g_key_file_has_key(file, MAIN, key, NULL))
        *value = g_key_file_get_boolean(file, MAIN, key, &fault);
    return fault == NULL || tl_fail(error, TL_ERROR_FORMAT, _("%s takes true or false"), key);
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
        g_autoptr(GString) value = g_string_new(raw);
        if (strcmp(group, PROVIDERS) == 0)
            g_string_replace(value, "\\n", "\n", 0);
        g_strv_builder_add(builder, value->str);
    }
    g_strfreev(*list);
    *list = g_strv_builder_end(builder);
}

static gboolean read_settings(GKeyFile *file, TlProfile *profile, GError **error)
{
    TlLimits *limits = &profile->limits;
    double sample_ms = (double)profile->sample_interval / TL_NS_PER_MS, circular_mb = 0, max_mb = 0;
    if (!read_number(file, "SampleMSec", 1000, &sample_ms, error) ||
        !read_flag(file, "Switches", &profile->switches, error) ||
        !read_flag(file, "ThreadTime", &profile->thread_time, error) ||
        !read_number(file, "Duration", TL_MAX_SECONDS, &limits->duration, error) ||
        !read_number(file, "After", TL_MAX_SECONDS, &limits->after, error) ||
        !read_number(file, "CircularMB", TL_MAX_MB, &circular_mb, error) ||
        !read_number(file, "MaxMB", TL_MAX_MB, &max_mb, error))
        return FALSE;
    profile->sample_interval =
        sample_ms > 0 ? MAX((gint64)(sample_ms * TL_NS_PER_MS), TL_NS_PER_SECOND / TL_KERNEL_MAX_SAMPLE_HZ) : 0;
    profile->switches |= profile->thread_time;
    limits->circular_mb = (guint)(circular_mb > 0 ? MAX(circular_mb, 1) : 0);
    limits->max_mb = (guint)(max_mb > 0 ? MAX(max_mb, 1) : 0);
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
    g_autofree char *base = g_key_file_get_string(file, MAIN, "Base", NULL);
    if (base == NULL)
        return g_memdup2(&(TlProfile){.limits.after = -1}, sizeof(TlProfile));
    if (g_strv_contains(builtin_names, base))
        return tl_profile_load(base, error);
    tl_fail(error, TL_ERROR_FORMAT, _("Base is default, events, full, web or gc, not “%s”"), base);
    return NULL;
}

TlProfile *tl_profile_parse(const char *text, gsize size, const char *shown_name, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    gsize skipped = size >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) fault = NULL;
    g_autoptr(TlProfile) profile = NULL;
    if (!g_utf8_validate_len(text, size, NULL))
        tl_fail(&fault, TL_ERROR_FORMAT, _("it is not UTF-8 text"));
    else if (g_key_file_load_from_data(file, text + skipped, size - skipped, 0, &fault) && check_keys(file, &fault))
        profile = load_base(file, &fault);
    if (profile == NULL || !read_settings(file, profile, &fault)) {
        tl_fail(error, TL_ERROR_FORMAT, _("%s is not a valid profile: %s"), shown_name, fault->message);
        return NULL;
    }
    g_free(profile->name);
    g_free(profile->description);
    profile->name = g_key_file_get_locale_string(file, MAIN, "Name", NULL, NULL);
    profile->description = g_key_file_get_locale_string(file, MAIN, "Description", NULL, NULL);
    if (profile->name == NULL)
        profile->name = g_filename_display_basename(shown_name);
    if (profile->description == NULL)
        profile->description = g_strdup("");
    return g_steal_pointer(&profile);
}

static TlProfile *load_file(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && strpbrk(path, "/.") == NULL) {
        tl_fail(error, TL_ERROR_USAGE, _("The profile is default, events, full, web, gc or a file, not “%s”"), path);
        return NULL;
    }
    g_autofree char *text = g_malloc(MAX_PROFILE_BYTES + 1);
    gssize size = fd >= 0 ? read(fd, text, MAX_PROFILE_BYTES + 1) : -1;
    if (size < 0)
        tl_fail_errno(error, _("Cannot open %s"), path);
    else if (size > MAX_PROFILE_BYTES)
        tl_fail(error, TL_ERROR_FORMAT, _("%s is too large to be a profile"), path);
    if (fd >= 0)
        close(fd);
    return size >= 0 && size <= MAX_PROFILE_BYTES ? tl_profile_parse(text, (gsize)size, path, error) : NULL;
}

TlProfile *tl_profile_load(const char *name_or_path, GError **error)
{
    const char *name = name_or_path != NULL ? name_or_path : builtin_names[0];
    if (!g_strv_contains(builtin_names, name))
        return load_file(name, error);
    g_autofree char *file_name = g_strconcat(name, ".tlprofile", NULL);
    const char *text = tl_profile_get_resource(file_name);
    TlProfile *profile = tl_profile_parse(text, strlen(text), name, error);
    if (profile != NULL)
        profile->n_builtin = g_strv_length(profile->providers);
    return profile;
}
