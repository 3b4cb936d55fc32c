#include "analysis/schedule/caveats.h"

#include "analysis/schedule/data.h"

static const struct {
    TlCaveats caveat;
    TlCaveats unless;
    const char *text;
} warnings[] = {
    {TL_CAVEAT_CUT_DOWN, 0,
     N_("This trace was cut down to some processes. The CPU, ready and blocked times of the others are unknown.")},
    {TL_CAVEAT_MISSING_SWITCHES, TL_CAVEAT_CUT_DOWN,
     N_("Context switches are missing from this trace, so some of the threads' time is unknown.")},
    {TL_CAVEAT_UNSELECTED_SWITCHES, 0,
     N_("This saved selection lacks context switches of the whole trace, so it has no measured times of threads.")},
    {TL_CAVEAT_UNSELECTED_WAKES, TL_CAVEAT_UNSELECTED_SWITCHES,
     N_("This saved selection lacks wake-ups of the whole trace, so some ready time counts as blocked.")},
    {TL_CAVEAT_UNSELECTED_SAMPLES, 0,
     N_("This saved selection lacks CPU samples of the whole trace, so CPU time is not estimated from them.")},
};

const char **tl_schedule_list_warnings(const TlSchedule *schedule)
{
    const char **list = g_new0(const char *, G_N_ELEMENTS(warnings) + 1);
    for (guint i = 0, count = 0; i < G_N_ELEMENTS(warnings); i++) {
        if (schedule->caveats & warnings[i].caveat && !(schedule->caveats & warnings[i].unless))
            list[count++] = _(warnings[i].text);
    }
    return list;
}

const char *tl_schedule_get_note(const TlSchedule *schedule)
{
    if (schedule->caveats & (TL_CAVEAT_UNSELECTED_SWITCHES | TL_CAVEAT_UNSELECTED_SAMPLES))
        return NULL;
    if (schedule->basis == TL_BASIS_NONE)
        return _("CPU time is unknown: the trace has neither context switches nor CPU samples.");
    if (schedule->basis == TL_BASIS_COUNTERS)
        return _("CPU time is read from counters about once a second. Blocked time needs context switches.");
    if (schedule->basis == TL_BASIS_SAMPLES)
        return _("CPU time is estimated from CPU samples. Ready and blocked time need context switches.");
    if (schedule->caveats & TL_CAVEAT_BEGAN_WAITING)
        return _("Time before a thread's first record and after the last record of the trace is not counted.");
    return NULL;
}
