#include "symbols/broken.h"

#define EVENTPIPE_MAX_DEPTH 100
#define WINDOWS_SYSTEM_PID 4

/* Without frame pointers in the C library, a walk ends at its function that calls main or a thread's routine. */
static const char *const thread_starts[] = {
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "main",
    "start_thread",
    "start",
    "clone",
    "__clone",
    "clone3",
    "__clone3",
    "__GI___clone",
    "__GI___clone3",
    "thread_start",
    "_dl_start_user",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "runtime.mstart.abi0",
    "runtime.rt0_go.abi0",
    "runtime.mcall",
    "runtime.morestack.abi0",
    "__start_context",
    NULL,
};

static gboolean is_c_library(const char *module)
{
    return strcmp(module, "libc") == 0 || g_str_has_prefix(module, "libc-") || g_str_has_prefix(module, "libpthread") ||
           g_str_has_prefix(module, "ld-");
}

/* An unnamed part of the C library passes for a thread's start only if it has called other user code. */
static gboolean starts_linux_thread(const TlFrame *frame, gboolean is_caller)
{
    return frame->flags & TL_FRAME_UNRESOLVED ? is_caller && is_c_library(frame->module)
                                              : g_strv_contains(thread_starts, frame->function);
}

static gboolean is_broken_on_windows(const TlProcess *process, const TlFrame *outermost)
{
    if (outermost->flags & TL_FRAME_KERNEL)
        return process->pid > WINDOWS_SYSTEM_PID;
    return g_ascii_strcasecmp(outermost->module, "ntdll") != 0;
}

static gboolean is_broken_on_linux(const TlFrames *frames, const guint32 *ids, guint depth)
{
    guint n_kernel = 0;
    while (n_kernel < depth && tl_frames_get(frames, ids[n_kernel])->flags & TL_FRAME_KERNEL)
        n_kernel++;
    guint n_user = depth - n_kernel;
    const TlFrame *outermost = tl_frames_get(frames, ids[depth - 1]);
    if (n_user == 0 || starts_linux_thread(outermost, n_user > 1))
        return FALSE;
    /* A walk of frame pointers often takes one step too many. */
    gboolean is_stray =
        outermost->flags & TL_FRAME_KERNEL || (outermost->flags & TL_FRAME_UNRESOLVED && outermost->file == 0);
    return !(is_stray && n_user > 1 && starts_linux_thread(tl_frames_get(frames, ids[depth - 2]), n_user > 2));
}

gboolean tl_stack_is_broken(const TlSource *source, const TlProcess *process, const TlFrames *frames,
                            const guint32 *ids, guint depth)
{
    if (depth == 0 || (depth == 1 && !(source->flags & TL_SOURCE_HAS_CALL_CHAINS)))
        return FALSE;
    const TlFrame *outermost = tl_frames_get(frames, ids[depth - 1]);
    if (source->stack_walkers & TL_WALKER_ETW)
        return is_broken_on_windows(process, outermost);
    /* The runtime walks managed frames only. */
    if (source->stack_walkers & TL_WALKER_EVENTPIPE &&
        (outermost->flags & TL_FRAME_MANAGED || !(source->stack_walkers & TL_WALKER_PERF)))
        return depth == EVENTPIPE_MAX_DEPTH;
    return is_broken_on_linux(frames, ids, depth);
}
