/* Applies the @ keys of providers to their events, and keeps out those that cannot be masked. */
#pragma once

#include "collect/profile/provider.h"
#include "model/catalog.h"
#include "model/event.h"

/* Starts out zeroed but for the first three; the pointers are lent. */
typedef struct {
    const GPtrArray *providers; /* TlProviderSpec */
    const TlCatalog *catalog;
    gboolean is_masked; /* so events that cannot be masked are left out */
    GPtrArray *by_type; /* the spec with filters that a type belongs to, or NULL */
} TlProviderFilters;

/* The keywords to enable if the file is masked. ILogger's event FormattedMessage holds the values of a message's
 * arguments without their names, so a secret in it cannot be found. MessageJson, which has both, takes its place. */
guint64 tl_provider_spec_get_maskable_keywords(const TlProviderSpec *spec);

/* Also to be called whenever the providers change. */
void tl_provider_filters_clear(TlProviderFilters *filters);

/* Whether to keep the event. It may lose its stack. */
gboolean tl_provider_filters_apply(TlProviderFilters *filters, TlEvent *event);
