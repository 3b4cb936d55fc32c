/* Checks a collection's events against its stop rules.
 *
 * The events that a rule may need are held back until every source has caught up with them, and then gone through
 * in time order. So something that has started, and not stopped by then, is truly still running, unless its Stop is
 * late or was lost. While its Stop may be late, the rule waits. Once its Stop may have been lost, the rule fires on it
 * only if the Stop does come. */
#pragma once

#include "collect/rules/delivery.h"
#include "collect/rules/rule.h"
#include "model/catalog.h"
#include "model/event.h"

typedef struct TlWatch TlWatch;

typedef struct {
    const TlRule *rule;
    TlEvent cause; /* the event that fired it, or the Start of what became too long */
    gint64 time;   /* when it did */
    char *reason;
} TlTrigger;

/* Both are lent. */
TlWatch *tl_watch_new(const GPtrArray *rules, TlCatalog *catalog);
void tl_watch_free(TlWatch *watch);

/* For the providers that `func` knows, it says what is late or lost. */
void tl_watch_set_delivery_func(TlWatch *watch, TlDeliveryFunc func, gpointer data);

void tl_watch_add_event(TlWatch *watch, const TlEvent *event);

/* All events before `time` have been added. `lost` says that the other providers have lost some since the last call.
 * Lends the first trigger, from then on, or NULL. */
const TlTrigger *tl_watch_advance(TlWatch *watch, gint64 time, gboolean lost);

/* Appends a new phrase (base/errors.h) for each rule that has seen nothing that it could have fired on. */
void tl_watch_list_idle(const TlWatch *watch, GPtrArray *sentences);
