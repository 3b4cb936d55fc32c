/* Applies the @ keys of providers to their events. */
#pragma once

#include "collect/profile/provider.h"
#include "model/catalog.h"
#include "model/event.h"

/* Starts out zeroed but for the two that are lent. */
typedef struct {
    const GPtrArray *providers; /* TlProviderSpec */
    const TlCatalog *catalog;
    GPtrArray *by_type; /* the spec with filters that a type belongs to, or NULL */
} TlProviderFilters;

/* Also to be called whenever the providers change. */
void tl_provider_filters_clear(TlProviderFilters *filters);

/* Whether to keep the event. It may lose its stack. */
gboolean tl_provider_filters_apply(TlProviderFilters *filters, TlEvent *event);
