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

static gboolean starts_linux_thread(const TlFrame *frame)
{
    return frame->flags & TL_FRAME_UNRESOLVED ? is_c_library(frame->module)
                                              : g_strv_contains(thread_starts, frame->function);
}

static gboolean is_broken_on_windows(const TlProcess *process, const TlFrame *outermost)
{
    if (outermost->flags & TL_FRAME_KERNEL)
        return process->pid > WINDOWS_SYSTEM_PID;
    return g_ascii_strcasecmp(outermost->module, "ntdll") != 0;
}

gboolean tl_stack_is_broken(const TlSource *source, const TlProcess *process, const TlFrame *outermost,
                            const TlFrame *next, guint depth)
{
    if (g_strcmp0(source->format, "etl") == 0)
        return is_broken_on_windows(process, outermost);
    if (g_strcmp0(source->format, "nettrace") == 0)
        return depth == EVENTPIPE_MAX_DEPTH;
    if (outermost->flags & TL_FRAME_KERNEL || starts_linux_thread(outermost))
        return FALSE;
    /* The runtime walks managed frames only, and a walk of frame pointers often takes one step too many. */
    if (outermost->flags & TL_FRAME_MANAGED && g_strcmp0(source->format, "collection") == 0)
        return depth == EVENTPIPE_MAX_DEPTH;
    return !(outermost->flags & TL_FRAME_UNRESOLVED && outermost->file == 0 && starts_linux_thread(next));
}
