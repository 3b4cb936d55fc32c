/* Finds the thread that a tracepoint is about, where that is not the thread in which it fires.
 *
 * A disk request is completed in an interrupt, and may be issued by a kernel worker or by another process that uses the
 * disk. A timer expires in an interrupt. So the tracepoint that creates the request or timer is recorded too, and the
 * later steps, which are watched on whole processors, are matched with it by device and sector, or by address. */
#pragma once

#include "collect/kernel/events.h"

typedef struct TlOwners TlOwners;

TlOwners *tl_owners_new(void);
void tl_owners_free(TlOwners *owners);

/* If `event`, which is not open yet, is a step of a request or timer, sets its role, and adds to `events` the other
 * tracepoints that are needed to follow it. */
void tl_owners_add_event(TlKernelEvents *events, TlKernelEvent *event);

/* These take samples in time order; `data` is the tracepoint's. The first is for TL_ROLE_CREATION. */
void tl_owners_note_creation(TlOwners *owners, const TlKernelEvent *event, TlCursor data, const TlPerfOrigin *origin);

/* For TL_ROLE_STEP: sets the pid and tid of `origin` to those of the creator. FALSE if no creation was noted. */
gboolean tl_owners_find(TlOwners *owners, const TlKernelEvent *event, TlCursor data, TlPerfOrigin *origin);
