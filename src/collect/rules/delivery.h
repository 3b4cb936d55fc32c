/* How far a provider's events have come from one process. A stop rule needs that to tell a Stop event that has not
 * happened from one that is late or was lost. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 complete;  /* all events before this time have arrived or were lost */
    gint64 last_loss; /* none after this time is known to be lost; G_MININT64 if none at all is */
} TlDelivery;

/* FALSE for a provider that is not this source's. */
typedef gboolean (*TlDeliveryFunc)(gint64 pid, const char *provider, TlDelivery *delivery, gpointer data);
