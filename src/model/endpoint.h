/* One end of a TCP or UDP connection as text: "10.0.0.1:80" or "[fe80::1]:80". */
#pragma once

#include <arpa/inet.h>
#include <glib.h>

#define TL_ENDPOINT_SIZE (INET6_ADDRSTRLEN + sizeof "[]:65535")

/* Fills in and returns `text`, or returns NULL unless the address has 4 or 16 bytes. An IPv4 address that is mapped
 * into IPv6 is written as IPv4. */
static inline const char *tl_endpoint_format(char text[TL_ENDPOINT_SIZE], const guint8 *address, gsize size,
                                             guint16 port)
{
    static const guint8 mapped[12] = {[10] = 0xff, [11] = 0xff};
    if (size != 4 && size != 16)
        return NULL;
    gboolean is_v4 = size == 4 || memcmp(address, mapped, sizeof mapped) == 0;
    char host[INET6_ADDRSTRLEN];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, is_v4 ? address + size - 4 : address, host, sizeof host);
    g_snprintf(text, TL_ENDPOINT_SIZE, is_v4 ? "%s:%u" : "[%s]:%u", host, port);
    return text;
}
