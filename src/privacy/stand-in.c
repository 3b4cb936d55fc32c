#include "privacy/stand-in.h"

#include <sys/random.h>

#define DIGEST_SIZE 32
#define WINDOWS_AF_INET 2
#define WINDOWS_AF_INET6 23
#define SID_HEAD_SIZE 12 /* with the first of its numbers */

static gpointer make_hmac(gpointer unused)
{
    guint8 key[DIGEST_SIZE];
    if (getrandom(key, sizeof key, 0) != sizeof key)
        g_error("The system gives no random numbers");
    return g_hmac_new(G_CHECKSUM_SHA256, key, sizeof key);
}

static void hash(const void *data, gsize size, guint8 digest[DIGEST_SIZE])
{
    static GOnce once = G_ONCE_INIT;
    GHmac *hmac = g_hmac_copy(g_once(&once, make_hmac, NULL));
    g_hmac_update(hmac, data, (gssize)size);
    g_hmac_get_digest(hmac, digest, &(gsize){DIGEST_SIZE});
    g_hmac_unref(hmac);
}

void tl_stand_in_for_text(const char *text, gsize size, char stand_in[TL_STAND_IN_LENGTH + 1])
{
    guint8 digest[DIGEST_SIZE];
    hash(text, size, digest);
    g_snprintf(stand_in, TL_STAND_IN_LENGTH + 1, "~%02x%02x%02x%02x%02x", digest[0], digest[1], digest[2], digest[3],
               digest[4]);
}

gboolean tl_is_stand_in(const char *text, gsize size)
{
    gboolean is = size == TL_STAND_IN_LENGTH && text[0] == '~';
    for (gsize i = 1; is && i < size; i++)
        is = g_ascii_isxdigit(text[i]);
    return is;
}

gboolean tl_stand_in_applies_to(TlFieldType type)
{
    return type == TL_FIELD_IPV4 || type == TL_FIELD_IPV6 || type == TL_FIELD_SOCKADDR || type == TL_FIELD_SID ||
           type == TL_FIELD_TOKENSID;
}

void tl_stand_in_overwrite_bytes(guint8 *data, gsize size)
{
    guint8 digest[DIGEST_SIZE];
    hash(data, size, digest);
    for (gsize i = 0; i < size; i++)
        data[i] = digest[i % DIGEST_SIZE];
}

/* The stand-in lies in 240.0.0.0/4, which no machine has. */
static gboolean overwrite_ipv4(guint8 *address)
{
    if (address[0] == 0 || address[0] == 127 || address[0] >= 224)
        return FALSE;
    tl_stand_in_overwrite_bytes(address, 4);
    address[0] |= 0xf0;
    return TRUE;
}

/* The stand-in lies in 2001:db8::/32, which is kept for examples. */
static gboolean overwrite_ipv6(guint8 *address)
{
    static const guint8 zeros[15], example[] = {0x20, 0x01, 0x0d, 0xb8};
    if (memcmp(address, zeros, 15) == 0 || memcmp(address, example, sizeof example) == 0)
        return FALSE;
    if (memcmp(address, zeros, 10) == 0 && address[10] == 0xff && address[11] == 0xff)
        return overwrite_ipv4(address + 12);
    tl_stand_in_overwrite_bytes(address, 16);
    memcpy(address, example, sizeof example);
    return TRUE;
}

/* Only S-1-5-21-..., of a domain or a machine, and S-1-12-1-..., of Entra ID, are accounts of people. */
static gboolean overwrite_sid(guint8 *sid, gsize size)
{
    if (size <= SID_HEAD_SIZE || !((sid[7] == 5 && sid[8] == 21) || sid[7] == 12))
        return FALSE;
    tl_stand_in_overwrite_bytes(sid + SID_HEAD_SIZE, size - SID_HEAD_SIZE);
    return TRUE;
}

gboolean tl_stand_in_overwrite(TlFieldType type, guint8 *data, gsize size)
{
    switch (type) {
    case TL_FIELD_IPV4:
        return overwrite_ipv4(data);
    case TL_FIELD_IPV6:
        return overwrite_ipv6(data);
    case TL_FIELD_SOCKADDR:
        return (size >= 8 && data[0] == WINDOWS_AF_INET && overwrite_ipv4(data + 4)) ||
               (size >= 24 && data[0] == WINDOWS_AF_INET6 && overwrite_ipv6(data + 8));
    case TL_FIELD_SID:
    case TL_FIELD_TOKENSID:
        return overwrite_sid(data, size);
    default:
        return FALSE;
    }
}
