#include "analysis/requests/failures/failures.h"

const TlStep *tl_waterfall_find_throw(const TlWaterfall *waterfall)
{
    const TlRequest *request = waterfall->request;
    if (request->status < 500 && !(request->flags & TL_REQUEST_ABORTED))
        return NULL;
    const TlStep *first = NULL;
    for (guint32 number = waterfall->steps->len; number > 0; number--) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        if (step->kind != TL_STEP_EXCEPTION)
            continue;
        if (first != NULL && (!g_str_equal(step->name, first->name) || g_strcmp0(step->text, first->text) != 0))
            break;
        first = step;
    }
    return first;
}

GStrv tl_waterfall_dup_throw_stack(const TlWaterfall *waterfall, TlStackNames *names)
{
    const TlStep *step = tl_waterfall_find_throw(waterfall);
    if (step == NULL || step->stack == 0)
        return NULL;
    const char **frames = tl_stack_names_get(names, (TlStackAt){step->stack, step->start_thread, step->start})->frames;
    return frames[0] != NULL ? g_strdupv((GStrv)frames) : NULL;
}
