/* Gives each request a route, such as /orders/{id}. For the files of analysis/requests.
 *
 * MVC tells its template. Other endpoints of ASP.NET Core tell only the values of their parameters, and the template is
 * rebuilt from those and the path. For all other requests the route is inferred from the paths (inference.c).
 */
#pragma once

#include "analysis/requests/store.h"

/* TlRequest.route until routes are inferred, if the app told that the request had no route values. Either its route has
 * no parameters, or it had no route, like a static file. */
#define TL_ROUTE_WITHOUT_VALUES G_MAXUINT32

/* The number of the route with this text on the request's site. It is added if it is new. */
guint32 tl_requests_add_route(TlRequests *requests, const TlRequest *request, const char *text);

/* "/orders/{id}" for "orders/{id:int}". */
char *tl_route_dup_from_template(const char *template);

/* "/orders/{id}" for "/orders/7" and "[id, 7]". NULL if a value is not in the path. */
char *tl_route_dup_from_values(const char *url, const char *values);

/* The URL's path, unescaped and without a slash at its end. */
char *tl_route_dup_literal(const char *url);

/* Puts {id} in place of each segment that looks like an id, or is a parameter. */
char *tl_route_dup_with_ids_replaced(const char *path);
void tl_route_append_with_ids_replaced(GString *out, const char *path, gsize length);

/* The path with its segment at `position`, from 1, as a parameter; or NULL if that segment cannot be one. */
char *tl_route_dup_with_parameter(const char *path, guint position, gboolean *is_word);

#define TL_MAX_PARAMETER_POSITION 8

/* Counts the lines of logs by their paths, in memory that grows with the routes and not with the paths. */
typedef struct TlRouteCounter TlRouteCounter;

TlRouteCounter *tl_route_counter_new(void);
void tl_route_counter_free(TlRouteCounter *counter);

/* Returns the line's `path_number`. */
guint32 tl_route_counter_add(TlRouteCounter *counter, TlRequests *requests, const char *path, gsize length);

/* The routes that the requests of `list` and the counted lines suggest. */
typedef struct TlRouteInference TlRouteInference;

TlRouteInference *tl_route_inference_new(TlRequests *requests, const TlTask *task, GError **error);
void tl_route_inference_free(TlRouteInference *inference);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRouteInference, tl_route_inference_free)

/* Sets `route`, unless the app told it. */
void tl_route_inference_apply(TlRouteInference *inference, TlRequest *request);
