/* A profile says what to record (docs/recording.md). It is a key file: one of data/profiles, which are built in, or a
 * .tlprofile. It can name neither a command, nor a target, nor a file to write, so loading one is harmless. */
#pragma once

#include "collect/profile/limit.h"

#define TL_PROFILE_EVENTS "events" /* the built-in profile that records only the providers that the user names */

typedef struct {
    char *name; /* for people, like the description; untrusted text if from a file */
    char *description;
    char *plain_name;        /* not translated: for the trace, and for programs */
    GStrv providers;         /* each as -p takes it; never NULL */
    guint n_builtin;         /* so many of the first come from a built-in profile, and may well stay silent */
    gint64 sample_interval;  /* nanoseconds between CPU samples, or 0 for none */
    gboolean switches;       /* context switches and wakeups */
    gboolean thread_time;    /* and their stacks */
    gboolean sockets;        /* which sockets threads read and write */
    gboolean io;             /* the same with stacks, and the reads and writes of files */
    gboolean heap_snapshots; /* when the collection starts and when it stops */
    guint task_event_budget; /* events of tasks a second for each processor, or 0 for no limit */
    TlLimits limits;
} TlProfile;

/* Lends a file of data/profiles, or NULL. */
const char *tl_profile_get_resource(const char *name);

/* The first is "default". The list ends in NULL. */
const char *const *tl_profile_get_builtin_names(void);

/* A built-in name, which reads no file, or else a path. NULL is "default". All of it has been checked. */
TlProfile *tl_profile_load(const char *name_or_path, GError **error);

/* `shown_name` stands for the text in errors. */
TlProfile *tl_profile_parse(const char *text, gsize size, const char *shown_name, GError **error);
void tl_profile_free(TlProfile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlProfile, tl_profile_free)
