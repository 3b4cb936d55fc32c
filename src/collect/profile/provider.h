/* A provider to record, as -p or a profile gives it. */
#pragma once

#include "base/errors.h"

typedef enum {
    TL_PROVIDER_EVENT_SOURCE, /* of a .NET process */
    TL_PROVIDER_TRACEPOINT,   /* of the kernel */
} TlProviderKind;

/* PerfView's @ keys that narrow what is kept of a provider. */
typedef enum {
    TL_PROVIDER_PIDS,
    TL_PROVIDER_PROCESS_NAMES,
    TL_PROVIDER_IDS,
    TL_PROVIDER_NOT_IDS,
    TL_PROVIDER_STACK_IDS,
    TL_PROVIDER_NOT_STACK_IDS,
    TL_N_PROVIDER_FILTERS,
} TlProviderFilter;

typedef struct {
    TlProviderKind kind;
    char *name;       /* "Demo-Shop", or "sched:sched_switch" */
    guint64 keywords; /* this and the next two are for EventSources only */
    guint level;      /* 1 critical to 5 verbose */
    char *arguments;  /* key=value;key=value as the runtime takes them, or NULL */
    gboolean stacks;
    gboolean has_budget;                  /* its events may be paused under load (dotnet/task-budget.h) */
    GStrv filters[TL_N_PROVIDER_FILTERS]; /* each NULL unless given. The session applies them, not the source */
} TlProviderSpec;

TlProviderSpec *tl_provider_spec_copy(const TlProviderSpec *spec);
void tl_provider_spec_free(TlProviderSpec *spec);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlProviderSpec, tl_provider_spec_free)

/* An empty list of TlProviderSpec, which owns them. */
GPtrArray *tl_provider_list_new(void);

/* Adds the providers of `text` (docs/recording.md), which are joined by commas:
 *
 *     [*]name[:keywords[:level[:stacks]]][:key=value;key=value]       system:tracepoint[:stacks]
 *
 * One that the list has already is widened to what both ask for. Errors are TL_ERROR_USAGE. */
gboolean tl_provider_list_parse(GPtrArray *list, const char *text, GError **error);

/* Whether the text is a provider's name alone, with no keywords, level or arguments after it. */
gboolean tl_provider_text_is_name(const char *text);

/* For a line of a file, in UTF-8. Outside quotes, # or // at the start of a word begins a comment. So does ; unless
 * KEY=VALUE arguments follow it. */
char *tl_provider_text_dup_without_comment(const char *line);

/* Adds a copy in the same way, and lends the list's entry. */
const TlProviderSpec *tl_provider_list_add(GPtrArray *list, const TlProviderSpec *spec);
