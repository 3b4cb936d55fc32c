/* Web requests as bars. */
#include "analysis/timeline/timeline-data.h"

#include "analysis/requests/requests.h"

#define SUCCESS_HUE 0
#define FAILURE_HUE 4

static void style(gconstpointer requests, guint32 number, TlPiece *piece)
{
    const TlRequest *request = tl_requests_get_one(requests, number);
    piece->label = request->url != NULL ? request->url : _("Request");
    piece->hue = request->outcome == TL_OUTCOME_FAILURE      ? FAILURE_HUE
                 : request->outcome == TL_OUTCOME_INCOMPLETE ? TL_OTHER_HUE
                                                             : SUCCESS_HUE;
    piece->is_flagged = request->outcome == TL_OUTCOME_FAILURE;
}

static void describe(const TlTimeline *timeline, gconstpointer requests, guint32 number, TlPick *pick)
{
    const TlRequest *request = tl_requests_get_one(requests, number);
    pick->title = g_strchug(g_strconcat(request->method != NULL ? request->method : "", " ",
                                        request->url != NULL ? request->url : _("Request"), NULL));
    pick->has_request = TRUE;
    pick->request = number;
    pick->process = request->process;
    if (request->status != 0)
        tl_pick_add(pick, _("Status"), g_strdup_printf("%u", request->status));
    if (request->outcome == TL_OUTCOME_FAILURE)
        tl_pick_add(pick, _("Outcome"), g_strdup(_("Failed")));
    if (tl_request_lacks_start(request) || tl_request_lacks_end(request))
        tl_pick_add(pick, _("Incomplete"), g_strdup(_("The trace lacks its start or end")));
    tl_pick_add(pick, _("Most time"), g_strdup(tl_cause_get_label(request->cause)));
    if (request->process != 0)
        tl_pick_add(pick, _("Process"), g_strdup(tl_timeline_get_process_name(timeline, request->process)));
}

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_get(trace, task, error);
    data->source = requests;
    TlLanes *lanes = tl_track_data_get_lanes(data, 0);
    for (guint32 i = 1; requests != NULL && i <= tl_requests_get_count(requests); i++) {
        if (i % 65536 == 0 && !tl_task_check(task, error))
            return FALSE;
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(requests, i, &room);
        tl_lanes_add(lanes, (TlBar){request->start, request->end, i}, 1);
    }
    return requests != NULL;
}

static gboolean has_data(TlTrace *trace)
{
    return tl_requests_has_data(trace);
}

static const TlBarKind bar_kind = {style, describe};

const TlTrackProvider tl_request_tracks = {
    .title = N_("Requests"), .view = "requests", .has_data = has_data, .read = read_tracks, .bar_kind = &bar_kind};
