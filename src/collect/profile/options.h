/* A collection as the user asks for it: plain data, of which every member is owned. */
#pragma once

#include "collect/profile/profile.h"
#include "model/catalog.h"

#define TL_DEFAULT_MAX_MB 2000
#define TL_DEFAULT_CIRCULAR_MB 500 /* with a stop rule and no size */
#define TL_DEFAULT_AFTER 5.0
#define TL_MAX_REPEAT 100000

typedef struct {
    char *name;   /* of the session; NULL for "collect-PID" */
    char *output; /* the .tlark */
    gboolean overwrite;

    /* One kind of target. With none it is the whole machine. */
    GArray *pids; /* pid_t; never NULL */
    GStrv command;
    char *cgroup;
    gboolean all;

    char *folder;    /* where the session and its command run, or NULL for the caller's; for tl_control_start() */
    char *profile;   /* a built-in name or a path; NULL for "default" */
    GStrv providers; /* further ones, each as -p takes it; or NULL */
    TlLimits limits;
    guint repeat;     /* how many files to record, each ended by a rule or a limit; 0 is 1 */
    gboolean may_ask; /* for an administrator's password, where rights lack */
    TlMasking masking;
} TlCollectOptions;

/* With nothing set, but `may_ask` and the masking of secrets. */
TlCollectOptions *tl_collect_options_new(void);
void tl_collect_options_free(TlCollectOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlCollectOptions, tl_collect_options_free)

/* Whether processes, a command, a cgroup or `all` were named. */
gboolean tl_collect_options_has_target(const TlCollectOptions *options);

/* Finds the slips (TL_ERROR_USAGE) that need no file to be read. */
gboolean tl_collect_options_check(const TlCollectOptions *options, GError **error);

/* To pass them to another process. */
GBytes *tl_collect_options_pack(const TlCollectOptions *options);
TlCollectOptions *tl_collect_options_unpack(GBytes *bytes);
