#pragma once
#include "libcurl.h"

// Swift cannot call variadic functions, so each type of argument has a wrapper.
CURLcode runnel_easy_set_long(CURL *easy, CURLoption option, long value);
CURLcode runnel_easy_set_pointer(CURL *easy, CURLoption option, const void *value);
CURLcode runnel_easy_set_data_callback(CURL *easy, CURLoption option, curl_write_callback callback);
CURLcode runnel_easy_set_prereq_callback(CURL *easy, curl_prereq_callback callback);
CURLcode runnel_easy_set_sockopt_callback(CURL *easy, curl_sockopt_callback callback);
CURLcode runnel_easy_set_debug_callback(CURL *easy, curl_debug_callback callback);
CURLcode runnel_easy_set_resolver_callback(CURL *easy, curl_resolver_start_callback callback);
CURLcode runnel_easy_set_tls_callback(CURL *easy, curl_ssl_ctx_callback callback);
void *runnel_easy_get_tls(CURL *easy);
long runnel_easy_get_long(CURL *easy, CURLINFO info);
curl_socket_t runnel_easy_get_socket(CURL *easy);
const char *runnel_easy_get_text(CURL *easy, CURLINFO info);
void runnel_multi_set_long(CURLM *multi, CURLMoption option, long value);
void runnel_multi_set_callbacks(CURLM *multi, curl_socket_callback socket, curl_multi_timer_callback timer, void *context);
CURLSHcode runnel_share_connections(CURLSH *share);
