#include "collect/session/status.h"

#define PACKED_TYPE "(ayayayayayaayaayuxuxttttbddtudtuay)"
#define PACKED_FORMAT "(^ay^ay^ay^ay^ay^aay^aayuxuxttttbddtudtu^ay)"

TlSessionStatus *tl_session_status_new(void)
{
    TlSessionStatus *status = g_new0(TlSessionStatus, 1);
    status->providers = g_new0(char *, 1);
    status->warnings = g_new0(char *, 1);
    return status;
}

void tl_session_status_free(TlSessionStatus *status)
{
    g_free(status->name);
    g_free(status->output);
    g_free(status->target);
    g_free(status->profile);
    g_free(status->reason);
    g_free(status->heap_failure);
    g_strfreev(status->providers);
    g_strfreev(status->warnings);
    g_free(status);
}

const char *tl_session_state_get_key(TlSessionState state)
{
    static const char *const keys[] = {"running", "triggered", "stopping", "finished", "failed", "dead"};
    return keys[state];
}

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

GBytes *tl_session_status_pack(const TlSessionStatus *status)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(g_variant_new(
        PACKED_FORMAT, or_empty(status->name), or_empty(status->output), or_empty(status->target),
        or_empty(status->profile), or_empty(status->reason), status->providers, status->warnings, status->state,
        status->pid, status->round, status->elapsed, status->n_events, status->n_lost, status->size, status->size_limit,
        status->circular, status->events_per_second, status->cpu_percent, status->n_masked, status->masking,
        status->target_cost_percent, status->heap_bytes, status->n_heap_snapshots, or_empty(status->heap_failure)));
    return g_variant_get_data_as_bytes(packed);
}

static void make_valid(char **text)
{
    g_autofree char *raw = *text;
    *text = g_utf8_make_valid(raw, -1);
}

TlSessionStatus *tl_session_status_unpack(GBytes *bytes)
{
    TlSessionStatus *status = g_new0(TlSessionStatus, 1);
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(PACKED_TYPE), bytes, FALSE));
    guint32 state, masking;
    g_variant_get(packed, PACKED_FORMAT, &status->name, &status->output, &status->target, &status->profile,
                  &status->reason, &status->providers, &status->warnings, &state, &status->pid, &status->round,
                  &status->elapsed, &status->n_events, &status->n_lost, &status->size, &status->size_limit,
                  &status->circular, &status->events_per_second, &status->cpu_percent, &status->n_masked, &masking,
                  &status->target_cost_percent, &status->heap_bytes, &status->n_heap_snapshots, &status->heap_failure);
    status->masking = masking <= TL_MASKING_REDACTED ? masking : TL_MASKING_NONE;
    status->state = MIN(state, TL_SESSION_DEAD);
    make_valid(&status->name);
    make_valid(&status->target);
    make_valid(&status->profile);
    make_valid(&status->reason);
    for (char **text = status->providers; *text != NULL; text++)
        make_valid(text);
    for (char **text = status->warnings; *text != NULL; text++)
        make_valid(text);
    if (*status->reason == '\0')
        g_clear_pointer(&status->reason, g_free);
    make_valid(&status->heap_failure);
    if (*status->heap_failure == '\0')
        g_clear_pointer(&status->heap_failure, g_free);
    return status;
}
