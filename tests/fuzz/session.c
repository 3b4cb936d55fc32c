#include "targets.h"

#include "collect/profile/options.h"
#include "collect/profile/provider.h"
#include "collect/session/message.h"

void tl_fuzz_control(const guint8 *data, gsize size)
{
    TlRequestKind kind;
    g_autofree char *text = tl_request_parse(data, size, &kind, NULL);
    g_autoptr(GPtrArray) providers = tl_provider_list_new();
    if (text != NULL && kind == TL_REQUEST_UPDATE)
        tl_provider_list_parse(providers, text, NULL);

    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(TlSessionStatus) status = tl_reply_parse(bytes, NULL);
    if (status != NULL)
        g_bytes_unref(tl_reply_pack(status, NULL));
    g_autoptr(TlCollectOptions) options = tl_collect_options_unpack(bytes);
    tl_collect_options_check(options, NULL);
}

void tl_fuzz_profile(const guint8 *data, gsize size)
{
    TlProfile *profile = tl_profile_parse(size > 0 ? (const char *)data : "", size, "fuzz.tlprofile", NULL);
    g_clear_pointer(&profile, tl_profile_free);
}
