/* The providers to record, in groups that each take one session of a runtime.
 *
 * A session cannot be changed, and has stacks for all of its providers or for none. A provider hears of every session
 * that names it and starts or stops, and one that takes arguments forgets them then. So a provider with arguments has
 * a group of its own, and one that is added later joins no group that is in use.
 *
 * Each session has its own buffer. The provider of requests has a group of its own too, so that a flood of other events
 * can neither delay a request's Start and Stop nor push them out. Providers with a budget are kept apart from
 * the others, since their session is replaced whenever it runs out. */
#pragma once

#include "collect/profile/provider.h"

typedef struct {
    GPtrArray *providers; /* TlProviderSpec; it may have become empty */
    gboolean stacks;
    gboolean has_arguments;
    gboolean has_budget;
    gboolean is_exclusive; /* it takes just one provider */
    gboolean in_use;
    guint generation; /* from 1, and higher after each change */
} TlProviderGroup;

/* An empty list of TlProviderGroup. It only grows, so that an index stays good. */
GPtrArray *tl_provider_groups_new(void);

/* The index of the group that has the provider of this name, or -1. */
int tl_provider_groups_find(const GPtrArray *groups, const char *name);

/* Replaces an earlier provider of the name. Fails if it is too long for a runtime to be told of it. */
gboolean tl_provider_groups_add(GPtrArray *groups, const TlProviderSpec *spec, GError **error);
